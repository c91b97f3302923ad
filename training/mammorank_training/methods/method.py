"""What every ordinal method provides."""

from abc import ABC, abstractmethod
from typing import ClassVar

from torch import Tensor, nn


class Method(nn.Module, ABC):
    """A head over `width` features for `classes` ordered classes, labelled from 0."""

    output: ClassVar[str]
    """The name under which a bundle returns `forward`'s result."""

    def __init__(self, width: int, classes: int) -> None:
        super().__init__()

    @abstractmethod
    def loss(self, outputs: Tensor, labels: Tensor) -> Tensor:
        """A scalar, from `forward`'s outputs and integer labels of shape (batch,)."""
