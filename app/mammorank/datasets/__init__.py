"""Labelled images to train, test and demonstrate with."""
