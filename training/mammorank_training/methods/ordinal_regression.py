"""Ordinal regression with cumulative targets (Cheng, Wang and Pollastri, 2008).

Sigmoid outputs are fitted by squared error to [1, 1, 0] for class 2 of 4. The answer is found by
reading them in order up to the first that is under a half: [0.9, 0.3, 0.8] is class 1.
"""

from itertools import accumulate

import torch
from torch import Tensor

from mammorank_training.methods.method import Boundaries


class OrdinalRegression(Boundaries):
    def loss(self, outputs: Tensor, labels: Tensor) -> Tensor:
        return (outputs.sigmoid() - self.targets(labels)).square().sum(-1).mean()

    def in_order(self, logits: Tensor) -> Tensor:
        return torch.stack(
            list(accumulate(logits.unbind(-1), torch.minimum)), -1
        )  # ONNX: no cummin
