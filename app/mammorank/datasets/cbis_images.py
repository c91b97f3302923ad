"""Where each edition of CBIS-DDSM keeps its crops.

The label files' own paths are no use: they match no download's folders, and their crop and mask
columns are often swapped. Crops are found by name and told from masks by their pixels.
"""

import csv
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath

import imagecodecs
import numpy as np
import pydicom
from numpy.typing import NDArray

from mammorank.errors import SetupError


def find_images(folder: Path) -> dict[str, list[Path]]:
    """Candidate files by crop name, from whichever edition under `folder` is most complete."""
    editions = []
    for edition in (_tcia, _flat, _kaggle):
        images = defaultdict(list)
        for name, path in sorted(edition(folder)):
            images[name].append(path)
        editions.append(dict(images))
    return max(editions, key=len)


def read_crop(files: Sequence[Path]) -> NDArray[np.integer]:
    """The pixels of the one file that is not a mask. Smallest first: masks are whole films."""
    for path in sorted(files, key=lambda path: path.stat().st_size):
        pixels = _decode(path)
        if not _is_mask(pixels):
            return pixels
    raise SetupError(f"{files[0].parent} holds a mask but no crop. Download that case again.")


def _tcia(folder: Path) -> Iterator[tuple[str, Path]]:
    for path in folder.glob("**/*_P_*/*/*/*.dcm"):
        yield path.parents[2].name, path


def _flat(folder: Path) -> Iterator[tuple[str, Path]]:
    for path in folder.glob("**/crops/*_P_*.jpg"):
        yield path.stem, path


def _kaggle(folder: Path) -> Iterator[tuple[str, Path]]:
    for index in folder.glob("**/csv/dicom_info.csv"):
        with index.open(encoding="utf-8-sig", newline="") as file:
            for row in csv.DictReader(file):
                series, name = PurePosixPath(row["image_path"]).parts[-2:]
                if (path := index.parents[1] / "jpeg" / series / name).is_file():
                    yield row["PatientID"], path


def _decode(path: Path) -> NDArray[np.integer]:
    try:
        if path.suffix == ".dcm":
            return pydicom.dcmread(path).pixel_array
        return imagecodecs.jpeg8_decode(path.read_bytes(), outcolorspace="GRAYSCALE")
    except Exception as error:
        raise SetupError(f"{path} cannot be decoded. Download it again.") from error


def _is_mask(pixels: NDArray[np.integer]) -> bool:
    """Black and white only, allowing for JPEG's ringing along the outline."""
    sample = pixels[::4, ::4] / max(pixels.max(), 1)
    return bool(np.mean((sample > 0.1) & (sample < 0.9)) < 0.01 and np.mean(sample <= 0.1) > 0.5)
