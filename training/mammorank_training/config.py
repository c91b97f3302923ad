"""A training run, as its TOML file describes it."""

import tomllib
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from mammorank.errors import SetupError, describe
from mammorank.imaging.canvas import Canvas


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class EncoderConfig(Section):
    backbone: str
    """A timm model name."""
    pretrained: bool = True
    frozen_blocks: int = Field(default=0, ge=0)
    """Vision transformers: the leading blocks that keep their weights."""
    merge_after: int | None = Field(default=None, ge=1)
    """Vision transformers: average each 2×2 group of tokens after this many blocks."""
    drop_path: float = Field(default=0.0, ge=0, lt=1)
    hidden: int = Field(default=128, ge=1)


class MethodConfig(Section):
    weight: float = Field(default=1.0, gt=0)
    options: dict[str, float] = {}


class TargetsConfig(Section):
    malignancy: float = Field(default=0.0, ge=0)
    """Weight of the pathology head. At 0 the bundle has no malignancy probability."""
    descriptors: float = Field(default=0.0, ge=0)
    """Weight of shape, margin, type and distribution as extra targets. They are not exported."""
    ungraded: bool = False
    """Also learn those two from crops assessed 0 or 1."""


class AugmentConfig(Section):
    enabled: bool = True
    hide_size: float = Field(default=0.2, ge=0, le=1)
    """How often the spacing is withheld, so that the model has met unknown sizes."""
    hide_type: float = Field(default=0.4, ge=0, le=1)


class FitConfig(Section):
    epochs: int = Field(ge=1)
    batch_size: int = Field(default=32, ge=2)
    encoder_rate: float = Field(default=6e-5, gt=0)
    block_decay: float = Field(default=0.85, gt=0, le=1)
    """Each block learns this much more slowly than the one after it."""
    head_rate: float = Field(default=7e-4, gt=0)
    weight_decay: float = Field(default=0.05, ge=0)
    averaging: float = Field(default=0.0, ge=0, lt=1)
    """Decay of the moving average of the weights. At 0 the last weights are kept."""
    validate_every: int = Field(default=1, ge=1)
    mixed_precision: bool = True
    workers: int = Field(default=0, ge=0)
    """Processes that load images. On a CPU they only take cores from the network."""


class ExportConfig(Section):
    int8: bool = False
    guard: bool = False


class Config(Section):
    name: str = Field(pattern=r"^[A-Za-z0-9][\w.-]*$")
    notes: list[str] = []
    """Limits to add to the model card."""
    seed: int = Field(default=0, ge=0)
    canvas: Canvas
    encoder: EncoderConfig
    methods: dict[Literal["ohplall", "stick-breaking"], MethodConfig] = Field(min_length=1)
    targets: TargetsConfig = TargetsConfig()
    augment: AugmentConfig = AugmentConfig()
    fit: FitConfig
    export: ExportConfig = ExportConfig()


def read_config(path: Path) -> Config:
    try:
        return Config.model_validate(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except ValidationError as error:
        raise SetupError(f"{path} is not a valid config. {describe(error.errors())}") from None
    except (OSError, ValueError) as error:
        raise SetupError(f"{path} cannot be read as UTF-8 TOML: {error}.") from None
