"""Work that no request waits for: the nightly audit, alerts and deliveries."""
