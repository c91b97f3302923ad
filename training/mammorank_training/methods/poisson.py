"""A Poisson output, which has one peak by construction (Beckham and Pal, 2017).

One unit gives the rate λ, and p_k is proportional to (λ^k / k!)^(1/τ). With λ = 2 and τ = 1, four
classes get 3/19, 6/19, 6/19 and 4/19.
"""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from mammorank_training.methods.method import Distribution


class Poisson(Distribution):
    """τ is learnt, from `tau`: at 1, a middle class could never get a high probability."""

    ranks: Tensor
    log_factorials: Tensor

    def __init__(self, width: int, classes: int, *, tau: float = 0.3) -> None:
        super().__init__(width, classes)
        if not tau > 0:
            raise ValueError("poisson needs tau > 0")
        self.unit = nn.Linear(width, 1)
        nn.init.constant_(self.unit.bias, classes / 2)
        self.log_tau = nn.Parameter(torch.tensor(math.log(tau)))
        self.register_buffer("ranks", torch.arange(float(classes)), persistent=False)
        self.register_buffer("log_factorials", (self.ranks + 1).lgamma(), persistent=False)

    def forward(self, features: Tensor) -> Tensor:
        rate = functional.softplus(self.unit(features)) + 1e-6
        logits = self.ranks * rate.log() - self.log_factorials
        return (logits / self.log_tau.exp()).log_softmax(-1)
