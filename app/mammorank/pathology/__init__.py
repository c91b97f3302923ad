"""Pathology results: reading them, recording them, and matching them to lesions."""
