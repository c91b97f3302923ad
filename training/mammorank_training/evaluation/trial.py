"""One bundle on one split, with each crop sent as a DICOM file would be."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

from mammorank.datasets.cbis import SPACING, Collection, Crop, Split
from mammorank.datasets.cbis_images import read_crop
from mammorank.datasets.wrapping import secondary_capture, to_bytes
from mammorank.errors import Refusal, SetupError
from mammorank.imaging.mammogram import Mammogram
from mammorank.imaging.roi import Spacing
from mammorank.scoring.fitting import Case
from mammorank.scoring.model import Model, Scored, cores
from mammorank.terms import CATEGORIES, LesionType
from mammorank_training.evaluation.figures import Answers, figures_by_kind

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


class Sent(NamedTuple):
    """An ROI as its sender has it."""

    pixels: NDArray[np.integer]
    spacing: Spacing | None = None
    lesion_type: LesionType | None = None
    photometric: str = "MONOCHROME2"


Change = Callable[[Sent], Sent]


def as_sent(crop: Crop) -> Sent:
    return Sent(read_crop(crop.files), SPACING, crop.lesion_type)


def score(model: Model, sent: Sent) -> Scored | None:
    """None if it is refused."""
    pixels = np.ascontiguousarray(sent.pixels)
    file = secondary_capture(pixels, sent.spacing, PhotometricInterpretation=sent.photometric)
    try:
        return model.score(Mammogram.from_bytes(to_bytes(file)).roi(), sent.lesion_type)
    except Refusal:
        return None


def in_parallel(work: Callable[[_Item], _Result], items: Iterable[_Item]) -> list[_Result]:
    with ThreadPoolExecutor(cores()) as pool:
        return list(pool.map(work, items))


class Trial:
    def __init__(self, model: Model, collection: Collection, split: Split) -> None:
        self.model, self.collection, self.split = model, collection, split
        self.rule, self.crops = model.manifest.rule, collection.split(split)
        if not self.crops:
            raise SetupError(f"The data has no {split} crops. Download them.")
        self.cases = self.run(lambda sent: sent)

    def run(self, change: Change) -> dict[Crop, Case]:
        """A case for each crop that is not refused."""
        scored = in_parallel(lambda crop: score(self.model, change(as_sent(crop))), self.crops)
        return {
            crop: Case(each.scores, crop.lesion, crop.lesion_type, crop.assessment, crop.malignant)
            for crop, each in zip(self.crops, scored, strict=True)
            if each
        }

    def figures(self) -> dict[str, float | None]:
        counts = {"crops": len(self.crops), "refused": len(self.crops) - len(self.cases)}
        return {**counts, **figures_by_kind(self.rule, list(self.cases.values()))}

    @cached_property
    def answers(self) -> Answers:
        return Answers.of(self.rule, list(self.cases.values()))

    @cached_property
    def shapes(self) -> NDArray[np.int_]:
        """Rows and columns, for each of `answers`."""
        return _shapes(self.cases)

    @cached_property
    def size_only(self) -> Answers:
        """Boosted trees on width and height alone, fitted to each kind's training patients."""
        birads, suspicion = self.answers.birads.copy(), np.zeros(len(self.answers))
        known = [c for c in self.collection.split(Split.TRAIN) if c.assessment in CATEGORIES]
        options = {"max_depth": 3, "learning_rate": 0.05, "random_state": 0}
        for kind in LesionType:
            crops, asked = [c for c in known if c.lesion_type is kind], self.answers.kind == kind
            if not (crops and asked.any()):
                continue
            shapes = _shapes(crops)
            median = HistGradientBoostingRegressor(loss="absolute_error", **options)
            median.fit(shapes, [crop.assessment for crop in crops])
            birads[asked] = np.rint(median.predict(self.shapes[asked])).clip(2, 5)
            cancer = HistGradientBoostingClassifier(**options)
            cancer.fit(shapes, [crop.malignant for crop in crops])
            suspicion[asked] = cancer.predict_proba(self.shapes[asked])[:, -1]
        return self.answers.instead(birads, suspicion)


def _shapes(crops: Iterable[Crop]) -> NDArray[np.int_]:
    return np.array([read_crop(crop.files).shape for crop in crops])
