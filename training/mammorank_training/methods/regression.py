"""The label as a number, fitted by squared error and rounded to the nearest class."""

from torch import Tensor, nn

from mammorank_training.methods.method import Projection


class Regression(Projection):
    def __init__(self, width: int, classes: int) -> None:
        super().__init__(width, classes)
        nn.init.constant_(self.unit.bias, (classes - 1) / 2)

    def loss(self, outputs: Tensor, labels: Tensor) -> Tensor:
        return (outputs - labels).square().mean()

    def predict(self, outputs: Tensor) -> Tensor:
        return outputs.round().clamp(0, self.classes - 1).long()
