"""Timings and endurance runs. They are commands, not tests: run them on a quiet machine."""
