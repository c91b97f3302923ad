"""Makes the models that Mammorank serves. Needs the `train` extra."""
