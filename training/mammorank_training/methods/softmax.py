"""Plain classification by cross-entropy, which knows nothing of the classes' order."""

from torch import Tensor, nn

from mammorank_training.methods.method import Distribution


class Softmax(Distribution):
    def __init__(self, width: int, classes: int) -> None:
        super().__init__(width, classes)
        self.units = nn.Linear(width, classes)

    def forward(self, features: Tensor) -> Tensor:
        logits: Tensor = self.units(features)
        return logits.log_softmax(-1)
