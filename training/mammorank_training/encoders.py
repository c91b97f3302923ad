"""timm backbones, seen as a grid of tokens."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import timm
import torch
from timm.models.vision_transformer import VisionTransformer
from torch import Tensor, nn

from mammorank.errors import SetupError
from mammorank_training.config import EncoderConfig


class Encoded(NamedTuple):
    summary: Tensor
    """(batch, width): the class token, or the mean of the grid."""
    grid: Tensor
    """(batch, rows, columns, width)."""
    texture: Tensor
    """(batch, tokens, width) from the last frozen block, or else the grid. For the guard."""


class Encoder(nn.Module, ABC):
    width: int

    @abstractmethod
    def stages(self) -> list[list[nn.Parameter]]:
        """Parameters by depth, from the input to the output."""

    def texture(self, image: Tensor) -> Tensor:
        """`forward`'s texture alone, which an encoder may reach with less work."""
        texture: Tensor = self(image).texture
        return texture


def build_encoder(config: EncoderConfig, size: int, *, pretrained: bool) -> Encoder:
    if not timm.is_model(config.backbone):
        raise SetupError(f"encoder.backbone: timm has no model named {config.backbone}.")
    is_transformer = config.backbone.startswith("vit_")
    options: dict[str, Any] = {"img_size": size} if is_transformer else {}
    if config.drop_path:
        options["drop_path_rate"] = config.drop_path
    backbone = timm.create_model(config.backbone, pretrained=pretrained, num_classes=0, **options)
    if isinstance(backbone, VisionTransformer):
        return Transformer(backbone, config.frozen_blocks, config.merge_after)
    if config.frozen_blocks or config.merge_after:
        raise SetupError("encoder.frozen_blocks and merge_after need a vit_ backbone.")
    return Convolutional(backbone)


class Transformer(Encoder):
    def __init__(self, vit: VisionTransformer, frozen_blocks: int, merge_after: int | None) -> None:
        super().__init__()
        self.vit, self.width = vit, vit.embed_dim
        self.frozen_blocks, self.merge_after = frozen_blocks, merge_after
        if merge_after and vit.patch_embed.grid_size[0] % 2:
            raise SetupError("encoder.merge_after needs a canvas.size of an even count of patches.")
        if frozen_blocks:
            for stage in self.stages()[: frozen_blocks + 1]:
                for parameter in stage:
                    parameter.requires_grad = False

    def stages(self) -> list[list[nn.Parameter]]:
        stem = [
            parameter
            for name, parameter in self.vit.named_parameters()
            if not name.startswith(("blocks.", "norm."))
        ]
        blocks = [list(block.parameters()) for block in self.vit.blocks]
        return [stem, *blocks[:-1], [*blocks[-1], *self.vit.norm.parameters()]]

    def texture(self, image: Tensor) -> Tensor:
        return self.forward(image, blocks=self.frozen_blocks or None).texture

    def forward(self, image: Tensor, blocks: int | None = None) -> Encoded:
        prefix, side = self.vit.num_prefix_tokens, self.vit.patch_embed.grid_size[0]
        tokens = self.vit.norm_pre(self.vit._pos_embed(self.vit.patch_embed(image)))
        texture = None
        for depth, block in enumerate(self.vit.blocks[:blocks], start=1):
            tokens = block(tokens)
            if depth == self.frozen_blocks:
                texture = tokens[:, prefix:]
            if depth == self.merge_after:
                side //= 2
                merged = tokens[:, prefix:].unflatten(1, (side, 2, side, 2)).mean((2, 4))
                tokens = torch.cat([tokens[:, :prefix], merged.flatten(1, 2)], 1)
        tokens = self.vit.norm(tokens)
        patches = tokens[:, prefix:]
        return Encoded(
            summary=tokens[:, 0] if prefix else patches.mean(1),
            grid=patches.unflatten(1, (side, side)),
            texture=patches if texture is None else texture,
        )


class Convolutional(Encoder):
    def __init__(self, backbone: Any) -> None:
        super().__init__()
        self.backbone, self.width = backbone, backbone.num_features

    def stages(self) -> list[list[nn.Parameter]]:
        return [list(self.parameters())]

    def forward(self, image: Tensor) -> Encoded:
        grid = self.backbone.forward_features(image).permute(0, 2, 3, 1)
        return Encoded(summary=grid.mean((1, 2)), grid=grid, texture=grid.flatten(1, 2))
