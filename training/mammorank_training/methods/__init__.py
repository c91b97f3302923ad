"""Ordinal methods: each is a torch module from features to outputs, with its own loss."""

from mammorank_training.methods.method import Method
from mammorank_training.methods.multi_task import MultiTask
from mammorank_training.methods.ohpl import Ohpl
from mammorank_training.methods.ohplall import OhplAll
from mammorank_training.methods.ordinal_regression import OrdinalRegression
from mammorank_training.methods.poisson import Poisson
from mammorank_training.methods.regression import Regression
from mammorank_training.methods.softmax import Softmax
from mammorank_training.methods.stick_breaking import StickBreaking

METHODS: dict[str, type[Method]] = {
    "ohplall": OhplAll,
    "ohpl": Ohpl,
    "stick-breaking": StickBreaking,
    "ordinal-regression": OrdinalRegression,
    "multi-task": MultiTask,
    "softmax": Softmax,
    "regression": Regression,
    "poisson": Poisson,
}

__all__ = [
    "METHODS",
    "Method",
    "MultiTask",
    "Ohpl",
    "OhplAll",
    "OrdinalRegression",
    "Poisson",
    "Regression",
    "Softmax",
    "StickBreaking",
]
