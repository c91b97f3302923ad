"""From an image, or a row of a table, to features."""

from typing import Any

import timm
from timm.models.vision_transformer import VisionTransformer

from mammorank.errors import SetupError
from mammorank_training.config import EncoderConfig
from mammorank_training.encoders.convolutional import Convolutional, plain_cnn
from mammorank_training.encoders.encoder import Encoded, Encoder, ImageEncoder
from mammorank_training.encoders.tabular import Tabular
from mammorank_training.encoders.transformer import Transformer

__all__ = ["Encoded", "Encoder", "ImageEncoder", "Tabular", "Transformer", "image_encoder"]


def image_encoder(config: EncoderConfig, size: int, *, pretrained: bool) -> ImageEncoder:
    name = config.backbone or ""
    is_transformer = name.startswith(("vit_", "deit"))
    if config.frozen_blocks and not is_transformer:
        raise SetupError("encoder.frozen_blocks needs a vit_ backbone.")
    if name == "cnn":
        return Convolutional(plain_cnn(config.channels), config.channels[-1])
    if not timm.is_model(name):
        raise SetupError(f'encoder.backbone: images need "cnn" or a timm model, not "{name}".')
    options: dict[str, Any] = {"img_size": size} if is_transformer else {"global_pool": ""}
    if config.drop_path:
        options["drop_path_rate"] = config.drop_path
    backbone: Any = timm.create_model(name, pretrained=pretrained, num_classes=0, **options)
    if isinstance(backbone, VisionTransformer):
        return Transformer(backbone, config.frozen_blocks)
    return Convolutional(backbone, getattr(backbone, "head_hidden_size", backbone.num_features))
