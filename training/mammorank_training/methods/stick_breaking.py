"""Neuron stick-breaking (Liu et al., 2018).

Each of K − 1 units breaks its share off what the earlier ones left, and the last class takes the
rest: p_k = σ(f_k) · ∏_{j<k} (1 − σ(f_j)). Three zero logits give 1/2, 1/4, 1/8 and 1/8.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from mammorank_training.methods.method import Distribution


class StickBreaking(Distribution):
    """Targets are smoothed only if `eta` is given. The paper's is 0.15."""

    def __init__(self, width: int, classes: int, *, eta: float = 0.0, tau: float = 1.0) -> None:
        super().__init__(width, classes)
        if not (0 <= eta < 1 and tau > 0):
            raise ValueError("stick-breaking needs 0 <= eta < 1 and tau > 0")
        self.eta, self.tau = eta, tau
        self.units = nn.Linear(width, classes - 1)

    def forward(self, features: Tensor) -> Tensor:
        return log_probabilities(self.units(features))

    def loss(self, outputs: Tensor, labels: Tensor) -> Tensor:
        targets = smoothed_targets(labels, outputs.shape[-1], eta=self.eta, tau=self.tau)
        return -(targets * outputs).sum(-1).mean()


def log_probabilities(logits: Tensor) -> Tensor:
    """(batch, K − 1) to (batch, K). Softplus keeps extreme logits finite in ONNX too."""
    taken = functional.pad(-functional.softplus(-logits), (0, 1))
    left = functional.pad(-functional.softplus(logits).cumsum(-1), (1, 0))
    return taken + left


def smoothed_targets(labels: Tensor, classes: int, *, eta: float, tau: float) -> Tensor:
    """One-hot targets with a share η spread by distance from the label, (batch, classes)."""
    distance = (torch.arange(classes, device=labels.device) - labels[:, None]).abs()
    return (1 - eta) * (distance == 0) + eta * (-distance / tau).softmax(-1)
