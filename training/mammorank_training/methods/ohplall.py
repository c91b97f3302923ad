"""OHPLall: Ordinal Hyperplane Loss over all class pairs (Vanderheyden and Xie, 2019).

One linear unit projects each sample to a score, and a class's centroid is its mean score in the
batch. With labels [4, 1, 2, 0, 4, 2, 1], scores [6.0, 3.1, 5.2, 1.0, 4.0, 2.2, 3.7], δ = 1 and
γ = 0.7, the centroid loss is 2.8 and the point losses sum to 3.34.
"""

import torch
from torch import Tensor, nn

from mammorank_training.methods.method import Method


class OhplAll(Method):
    """Features (batch, width) to projection scores (batch,). The paper gives no δ, γ or α."""

    output = "projection"

    def __init__(
        self,
        width: int,
        classes: int,
        *,
        delta: float = 1.0,
        gamma: float = 0.7,
        alpha: float = 1.0,
    ) -> None:
        super().__init__(width, classes)
        if not (delta > 0 and 0.5 < gamma < 1 and alpha >= 1):
            raise ValueError("OHPLall needs delta > 0, 0.5 < gamma < 1 and alpha >= 1")
        self.delta, self.gamma, self.alpha = delta, gamma, alpha
        self.unit = nn.Linear(width, 1)

    def forward(self, features: Tensor) -> Tensor:
        scores: Tensor = self.unit(features)
        return scores.squeeze(-1)

    def loss(self, outputs: Tensor, labels: Tensor) -> Tensor:
        """Points are summed, as in the paper, so their weight grows with the batch size."""
        centroids = centroid_loss(outputs, labels, delta=self.delta)
        return self.alpha * centroids + point_losses(outputs, labels, gamma=self.gamma).sum()


def centroid_loss(scores: Tensor, labels: Tensor, *, delta: float) -> Tensor:
    """How far each pair of centroids falls short of δ times the distance between its labels."""
    present, _, centroids = _centroids(scores, labels)
    margins = (present[None, :] - present[:, None]) * delta
    return (centroids[:, None] - centroids[None, :] + margins).relu().triu(1).sum()


def point_losses(scores: Tensor, labels: Tensor, *, gamma: float) -> Tensor:
    """How far each score strays towards the nearest classes present, shape (batch,)."""
    present, rank, centroids = _centroids(scores, labels)
    last = len(present) - 1
    own = gamma * centroids[rank]
    ceiling = own + (1 - gamma) * centroids[(rank + 1).clamp(max=last)]
    floor = own + (1 - gamma) * centroids[(rank - 1).clamp(min=0)]
    return (scores - ceiling).relu() * (rank < last) + (floor - scores).relu() * (rank > 0)


def _centroids(scores: Tensor, labels: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The labels present in order, each sample's place among them, and their mean scores."""
    present, rank, counts = torch.unique(labels, return_inverse=True, return_counts=True)
    return present, rank, scores.new_zeros(len(present)).index_add(0, rank, scores) / counts
