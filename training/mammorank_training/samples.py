"""Labelled crops as the tensors that the network learns from."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Dataset

from mammorank.datasets.cbis import Crop
from mammorank.imaging.canvas import Canvas, prepare
from mammorank.terms import CATEGORIES, LesionType
from mammorank_training.augment import augment
from mammorank_training.config import AugmentConfig

UNGRADED = -1

DESCRIPTORS = tuple(
    f"{column}: {term}"
    for column, terms in {
        "calc type": "AMORPHOUS COARSE DYSTROPHIC FINE_LINEAR_BRANCHING LUCENT_CENTER "
        "PLEOMORPHIC PUNCTATE ROUND_AND_REGULAR VASCULAR",
        "calc distribution": "CLUSTERED LINEAR REGIONAL SEGMENTAL",
        "mass shape": "ARCHITECTURAL_DISTORTION IRREGULAR LOBULATED LYMPH_NODE OVAL ROUND",
        "mass margins": "CIRCUMSCRIBED ILL_DEFINED MICROLOBULATED OBSCURED SPICULATED",
    }.items()
    for term in terms.split()
)
"""The terms that are common enough in CBIS-DDSM to learn from."""


class Sample(NamedTuple):
    """One crop or, with a leading axis on each field, a batch of them."""

    image: Tensor
    context: Tensor
    label: Tensor
    """The assessment's place among the categories, or UNGRADED."""
    malignant: Tensor
    descriptors: Tensor

    def to(self, device: torch.device) -> "Sample":
        return Sample(*(field.to(device) for field in self))


class Samples(Dataset[Sample]):
    """Reads each crop when it is asked for, so memory does not grow with their number.

    A sample depends only on `seed` and its index, whichever process makes it.
    """

    def __init__(
        self,
        crops: Sequence[Crop],
        canvas: Canvas,
        varied: AugmentConfig | None = None,
        seed: Sequence[int] = (),
    ) -> None:
        self.crops, self.canvas, self.varied, self.seed = crops, canvas, varied, seed

    def __len__(self) -> int:
        return len(self.crops)

    def __getitem__(self, index: int) -> Sample:
        crop = self.crops[index]
        roi = crop.roi()
        lesion_type: LesionType | None = crop.lesion_type
        if self.varied:
            rng = np.random.default_rng([*self.seed, index])
            if self.varied.enabled:
                roi = augment(roi, rng)
            if rng.random() < self.varied.hide_size:
                roi = replace(roi, spacing=None)
            if rng.random() < self.varied.hide_type:
                lesion_type = None
        prepared = prepare(roi, self.canvas, lesion_type)
        graded = crop.assessment in CATEGORIES
        return Sample(
            image=torch.from_numpy(prepared.image),
            context=torch.from_numpy(prepared.context),
            label=torch.tensor(CATEGORIES.index(crop.assessment) if graded else UNGRADED),
            malignant=torch.tensor(float(crop.malignant)),
            descriptors=torch.tensor([float(term in crop.descriptors) for term in DESCRIPTORS]),
        )
