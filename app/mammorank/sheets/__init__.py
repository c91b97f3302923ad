"""Tables as departments keep them, in CSV or xlsx."""
