"""Other model servers, each in its own process and environment, on loopback."""
