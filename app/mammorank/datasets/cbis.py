"""CBIS-DDSM lesion crops (Lee et al., DOI 10.7937/K9/TCIA.2016.7O02S9CY), split by patient."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from mammorank.datasets.cbis_images import find_images, read_crop
from mammorank.errors import Refusal, SetupError
from mammorank.imaging.roi import Roi, Spacing
from mammorank.sheets.rows import Layout, read_rows
from mammorank.terms import LesionType, Side

SPACING = Spacing(0.047, 0.047)
"""The files carry none. The films were scanned at 42 to 50 µm."""

VALIDATION_SHARE = 0.2

_LABEL_FILE = re.compile(r"(calc|mass)_case_description_(train|test)_set\.csv", re.IGNORECASE)
_DESCRIPTORS = ("calc type", "calc distribution", "mass shape", "mass margins")
_LABELS = (
    "patient id",
    "left or right breast",
    "image view",
    "abnormality id",
    "abnormality type",
    "assessment",
    "pathology",
    "breast density",
    "subtlety",
)
_LAYOUT = Layout({name: name.replace(" ", "") for name in _LABELS + _DESCRIPTORS}, [set(_LABELS)])


class Split(StrEnum):
    TRAIN = "train"
    VALIDATION = "validation"
    TEST = "test"


class Pathology(StrEnum):
    MALIGNANT = "MALIGNANT"
    BENIGN = "BENIGN"
    BENIGN_WITHOUT_CALLBACK = "BENIGN_WITHOUT_CALLBACK"
    """Never worked up: truth by follow-up, not by biopsy."""


@dataclass(frozen=True)
class Crop:
    """One view of one lesion."""

    name: str
    split: Split
    patient: str
    lesion_type: LesionType
    side: Side
    view: str
    abnormality: int
    assessment: int
    pathology: Pathology
    density: int
    subtlety: int
    descriptors: frozenset[str]
    files: tuple[Path, ...]
    """The crop is one of these; the others are masks."""

    @property
    def lesion(self) -> tuple[str, Side, LesionType, int]:
        return self.patient, self.side, self.lesion_type, self.abnormality

    @property
    def malignant(self) -> bool:
        return self.pathology is Pathology.MALIGNANT

    def roi(self) -> Roi:
        return Roi.stretched(read_crop(self.files), SPACING)


@dataclass(frozen=True)
class Collection:
    crops: list[Crop]
    missing: list[str]
    """Names of labelled crops that have no image, as after a partial download."""

    def split(self, split: Split) -> list[Crop]:
        return [crop for crop in self.crops if crop.split is split]


def read_cbis(folder: Path) -> Collection:
    """Every labelled crop under `folder`, with no patient in two splits.

    The official files put 31 test patients in the other kind's training file; their training
    rows are dropped.
    """
    label_files = {
        path.name.lower(): path
        for path in sorted(folder.rglob("*.[cC][sS][vV]"))
        if _LABEL_FILE.fullmatch(path.name)
    }
    if not label_files:
        raise SetupError(
            f"{folder} holds no CBIS-DDSM label file. Put calc_case_description_train_set.csv "
            "and the other three beside the images."
        )
    images = find_images(folder)
    crops = [crop for _, path in sorted(label_files.items()) for crop in _read(path, images)]
    if len({crop.name for crop in crops}) < len(crops):
        raise SetupError(f"The label files in {folder} list a crop twice. Remove the repeat.")
    tested = {crop.patient for crop in crops if crop.split is Split.TEST}
    crops = [crop for crop in crops if crop.split is Split.TEST or crop.patient not in tested]
    if not any(crop.files for crop in crops):
        raise SetupError(
            f"{folder} holds none of the labelled images. It needs TCIA's download, Kaggle's "
            "csv/ and jpeg/ folders, or a crops/ folder."
        )
    return Collection(
        crops=[crop for crop in crops if crop.files],
        missing=[crop.name for crop in crops if not crop.files],
    )


def training_split(patient: str) -> Split:
    """Decided by the patient's id alone, so every copy of the data gives the same split."""
    draw = int.from_bytes(hashlib.sha256(patient.encode()).digest()[:4]) / 2**32
    return Split.VALIDATION if draw < VALIDATION_SHARE else Split.TRAIN


def _read(path: Path, images: dict[str, list[Path]]) -> Iterator[Crop]:
    try:
        rows = read_rows(path.read_bytes(), _LAYOUT)
    except Refusal as refusal:
        raise SetupError(f"{path.name}: {refusal.detail}") from None
    for place, cells, fault in rows:
        try:
            if fault:
                raise ValueError(fault.rstrip("."))
            yield _crop(defaultdict(str, cells), "_test_" in path.name.lower(), images)
        except ValueError as error:
            raise SetupError(f"{path.name}, {place}: {error}. Use the file as published.") from None


def _crop(row: dict[str, str], is_test: bool, images: dict[str, list[Path]]) -> Crop:
    patient, view = row["patient id"].upper(), row["image view"].upper()
    lesion_type = LesionType(row["abnormality type"].lower())
    side, abnormality = Side(row["left or right breast"]), int(row["abnormality id"])
    subset = f"{lesion_type[:4].title()}-{'Test' if is_test else 'Training'}"
    name = f"{subset}_{patient}_{side.name}_{view}_{abnormality}"
    return Crop(
        name=name,
        split=Split.TEST if is_test else training_split(patient),
        patient=patient,
        lesion_type=lesion_type,
        side=side,
        view=view,
        abnormality=abnormality,
        assessment=int(row["assessment"]),
        pathology=Pathology(row["pathology"].upper()),
        density=int(row["breast density"]),
        subtlety=int(row["subtlety"]),
        descriptors=frozenset(
            f"{column}: {term}"
            for column in _DESCRIPTORS
            for term in row.get(column, "").upper().split("-")
            if term not in ("", "N/A")
        ),
        files=tuple(images.get(name, ())),
    )
