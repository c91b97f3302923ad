"""Predicted category against pathology: cohort, then figures, then report."""
