"""One encoder and several heads, in one pass."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from mammorank.errors import SetupError
from mammorank.imaging.canvas import CONTEXT_WIDTH
from mammorank.terms import CATEGORIES
from mammorank_training.config import Config
from mammorank_training.encoders import build_encoder
from mammorank_training.methods import METHODS
from mammorank_training.samples import DESCRIPTORS, UNGRADED, Sample


class Network(nn.Module):
    """Image (batch, 3, size, size) and context (batch, 5) to outputs by name.

    The grid is pooled by attention, and those weights are the `evidence` map: they are the share
    that each place has in the pooled features, not an explanation made afterwards.
    """

    def __init__(self, config: Config, *, pretrained: bool = False) -> None:
        super().__init__()
        self.config = config
        self.encoder = build_encoder(config.encoder, config.canvas.size, pretrained=pretrained)
        width, hidden = self.encoder.width, config.encoder.hidden
        self.attention = nn.Sequential(nn.Linear(width, 64), nn.Tanh(), nn.Linear(64, 1))
        self.from_image = nn.Sequential(nn.Dropout(0.1), nn.Linear(2 * width, hidden))
        self.from_context = nn.Linear(CONTEXT_WIDTH, hidden, bias=False)
        try:
            self.methods = {
                name: METHODS[name](hidden, len(CATEGORIES), **method.options)
                for name, method in config.methods.items()
            }
        except (TypeError, ValueError) as error:
            raise SetupError(f"The options under [methods] are not valid: {error}.") from None
        self.heads = nn.ModuleDict({method.output: method for method in self.methods.values()})
        if config.targets.malignancy:
            self.heads["malignancy_logit"] = nn.Sequential(nn.Linear(hidden, 1), nn.Flatten(0))
        if config.targets.descriptors:
            self.heads["descriptors"] = nn.Linear(hidden, len(DESCRIPTORS))

    def forward(self, image: Tensor, context: Tensor) -> dict[str, Tensor]:
        summary, grid, texture = self.encoder(image)
        # Half precision has too few digits for scores that are compared with thresholds.
        with torch.autocast(image.device.type, enabled=False):
            tokens = grid.flatten(1, 2).float()
            weights = self.attention(tokens).softmax(1)
            pooled = torch.cat([summary.float(), (weights * tokens).sum(1)], -1)
            features = functional.gelu(self.from_image(pooled) + self.from_context(context))
            outputs = {name: head(features) for name, head in self.heads.items()}
        return outputs | {"evidence": weights.reshape(grid.shape[:3]), "texture": texture}

    def loss(self, outputs: dict[str, Tensor], batch: Sample) -> Tensor:
        targets, graded = self.config.targets, batch.label != UNGRADED
        terms = [
            self.config.methods[name].weight
            * method.loss(outputs[method.output][graded], batch.label[graded])
            for name, method in self.methods.items()
            if graded.any()
        ]
        cross_entropy = functional.binary_cross_entropy_with_logits
        if targets.malignancy:
            error = cross_entropy(outputs["malignancy_logit"], batch.malignant)
            terms.append(targets.malignancy * error)
        if targets.descriptors:
            errors = cross_entropy(outputs["descriptors"], batch.descriptors, reduction="none")
            terms.append(targets.descriptors * errors.sum(-1).mean())
        return sum(terms, outputs["evidence"].sum() * 0)  # a batch may hold no graded crop
