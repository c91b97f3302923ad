"""Radiologists' reads, and what each caller may see of a prediction."""
