"""OHPLall: Ordinal Hyperplane Loss over all class pairs (Vanderheyden and Xie, 2019).

One linear unit projects each sample to a score, and a class's centroid is its mean score in the
batch. With labels [4, 1, 2, 0, 4, 2, 1], scores [6.0, 3.1, 5.2, 1.0, 4.0, 2.2, 3.7], δ = 1 and
γ = 0.7, the centroid loss is 2.8 and the point losses sum to 3.34.
"""

from torch import Tensor

from mammorank_training.methods.hyperplanes import Hyperplanes, centroids_of


class OhplAll(Hyperplanes):
    def loss(self, outputs: Tensor, labels: Tensor) -> Tensor:
        present, centroids, _ = centroids_of(outputs, labels)
        pairs = self.shortfalls(present, centroids).triu(1)
        points = self.point_losses(outputs, labels, present, centroids)
        return self.alpha * pairs.sum() + points.sum()
