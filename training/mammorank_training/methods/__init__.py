"""Ordinal methods: each is a torch module from features to outputs, with its own loss."""

from mammorank_training.methods.method import Method
from mammorank_training.methods.ohplall import OhplAll
from mammorank_training.methods.stick_breaking import StickBreaking

METHODS: dict[str, type[Method]] = {"ohplall": OhplAll, "stick-breaking": StickBreaking}

__all__ = ["METHODS", "Method", "OhplAll", "StickBreaking"]
