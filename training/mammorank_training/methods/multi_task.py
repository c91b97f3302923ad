"""An independent binary task for each boundary (Niu et al., 2016).

The answer is the number of tasks that say yes: [0.9, 0.3, 0.8] is class 2.
"""

from torch import Tensor
from torch.nn import functional

from mammorank_training.methods.method import Boundaries


class MultiTask(Boundaries):
    def loss(self, outputs: Tensor, labels: Tensor) -> Tensor:
        targets = self.targets(labels).to(outputs)
        errors = functional.binary_cross_entropy_with_logits(outputs, targets, reduction="none")
        return errors.sum(-1).mean()

    def in_order(self, logits: Tensor) -> Tensor:
        return logits.topk(self.classes - 1).values
