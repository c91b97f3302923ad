"""A miniature CBIS-DDSM of synthetic phantoms, in each edition's layout."""

import csv
import itertools
from collections import defaultdict

import cv2
import imagecodecs
import numpy as np
from tests.images import dicom

from mammorank.datasets.examples import Split, training_split
from mammorank.datasets.phantoms import phantom
from mammorank.imaging.roi import Roi
from mammorank.terms import LesionType

COLUMNS = {
    "calc": ("breast density", "calc type", "calc distribution"),
    "mass": ("breast_density", "mass shape", "mass margins"),
}


def patients_in(split):
    ids = (f"P_{number:05}" for number in itertools.count(1))
    return (each for each in ids if training_split(each) is split)


def balanced_rows(per_category):
    """(kind, official set, patient, assessment), with every category in every split."""
    train, validation = patients_in(Split.TRAIN), patients_in(Split.VALIDATION)
    for kind, assessment, _ in itertools.product(COLUMNS, (2, 3, 4, 5), range(per_category)):
        yield from ((kind, "train", next(each), assessment) for each in (train, train, validation))
        yield kind, "test", next(train), assessment


def write_cbis(folder, rows, layout="flat"):
    """Gives each crop's pixels by name."""
    tables, crops = defaultdict(list), {}
    for seed, (kind, subset, patient, assessment) in enumerate(rows):
        lesion_type = LesionType.MASS if kind == "mass" else LesionType.CALCIFICATION
        name = f"{kind.title()}-{'Test' if subset == 'test' else 'Training'}_{patient}_LEFT_CC_1"
        pixels = Roi.stretched(phantom(lesion_type, max(0, assessment - 2) / 3, seed)).pixels
        crops[name] = pixels
        _LAYOUTS[layout](folder, name, pixels)
        outcome = "MALIGNANT" if assessment > 3 else "BENIGN"
        row = [patient, "LEFT", "CC", 1, lesion_type, assessment, outcome, 3, "wrong/000001.dcm\n"]
        tables[kind, subset].append([*row, 2, "ROUND-OVAL", "N/A"])
    for (kind, subset), table in tables.items():
        shared = "patient_id,left or right breast,image view,abnormality id,abnormality type"
        header = f"{shared},assessment,pathology,subtlety,cropped image file path".split(",")
        with (folder / f"{kind}_case_description_{subset}_set.csv").open("w", newline="") as file:
            csv.writer(file).writerows([[*header, *COLUMNS[kind]], *table])
    return crops


def _write(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)


def _jpeg(pixels):
    return imagecodecs.jpeg8_encode((pixels >> 8).astype(np.uint8), level=95)


def _mask():
    """Smaller on disk than its crop, so that only the pixels tell them apart."""
    return cv2.circle(np.zeros((90, 90), np.uint16), (40, 40), 12, 65535, -1)


def _flat(folder, name, pixels):
    _write(folder / "crops" / f"{name}.jpg", _jpeg(pixels))


def _tcia(folder, name, pixels):
    series = folder / "CBIS-DDSM" / name / "08-29-2017-DDSM-NA-1" / "1.000000-ROI mask images-2"
    _write(series / "1-1.dcm", dicom(_mask(), PatientID=name))
    _write(series / "1-2.dcm", dicom(pixels, PatientID=name))


def _kaggle(folder, name, pixels):
    index = folder / "csv" / "dicom_info.csv"
    if not index.exists():
        _write(index, b"image_path,PatientID,SeriesDescription,SeriesInstanceUID\n")
    for file, image in (("1-1.jpg", _mask()), ("2-1.jpg", pixels)):
        _write(
            folder / "jpeg" / (series := f"1.2.{name[-15:-10]}.{len(name)}") / file, _jpeg(image)
        )
        with index.open("a") as table:
            table.write(f"CBIS-DDSM/jpeg/{series}/{file},{name},ROI mask images,{series}\n")


_LAYOUTS = {"flat": _flat, "tcia": _tcia, "kaggle": _kaggle}
