"""A table's own columns as the features."""

import torch
from torch import Tensor

from mammorank_training.encoders.encoder import Encoded, Encoder

_REACH = 4.0


class Tabular(Encoder):
    """Centred and scaled by quartiles, then clipped, so that a code such as −999 spoils nothing.

    A missing value becomes the median.
    """

    median: Tensor
    spread: Tensor

    def __init__(self, columns: int) -> None:
        super().__init__()
        self.width = columns
        self.register_buffer("median", torch.zeros(columns))
        self.register_buffer("spread", torch.ones(columns))

    def adapt(self, rows: Tensor) -> None:
        low, median, high = rows.nanquantile(torch.tensor([0.25, 0.5, 0.75]), dim=0)
        furthest = (rows - median).abs().nan_to_num().amax(0)  # for a column that seldom varies
        self.median.copy_(median)
        self.spread.copy_(torch.where(high > low, high - low, furthest))

    def forward(self, rows: Tensor) -> Encoded:
        scaled = ((rows - self.median) / self.spread).nan_to_num(0, 0, 0)
        return Encoded(scaled.clamp(-_REACH, _REACH))
