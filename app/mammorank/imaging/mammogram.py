"""From a DICOM image and an optional box to an ROI."""

import hashlib

import numpy as np
from pydicom import Dataset, uid

from mammorank.errors import Code, Refusal
from mammorank.imaging import greyscale
from mammorank.imaging.admission import admit
from mammorank.imaging.decoding import Pixels, decode
from mammorank.imaging.dicom import first, parse, refusing_damage, text, values
from mammorank.imaging.header import read_header
from mammorank.imaging.roi import Box, Roi, Spacing

MIN_SIDE = 24
"""Pixels. The smallest CBIS-DDSM crop has 36 at a digital detector's spacing."""

_SPACING_RANGE_MM = (0.01, 0.5)
_WHOLE_MM = 200  # the largest CBIS-DDSM crop is 181
_WHOLE_MAMMOGRAPHY_CLASS_MM = 60  # covers spot views
_FINEST_USUAL_SPACING = Spacing(0.047, 0.047)  # only to tell a whole image from a crop
_MIN_GREY_LEVELS = 8
_MIN_TISSUE_SHARE = 0.25


class Mammogram:
    """A breast X-ray image that its header admits. Pixels are decoded once, when first needed."""

    def __init__(self, dataset: Dataset) -> None:
        with refusing_damage():
            admit(dataset)
            self.header = read_header(dataset)
            self.frame = Box(0, 0, int(dataset.Columns), int(dataset.Rows))
        self._dataset = dataset
        # Not cached_property: before Python 3.12, one slow decode would hold every image's lock.
        self._decoded: Pixels | None = None
        self._sha256 = ""

    @classmethod
    def from_bytes(cls, data: bytes) -> "Mammogram":
        return cls(parse(data))

    def roi(self, box: Box | None = None, spacing: Spacing | None = None) -> Roi:
        """The ROI in `box`, or all of a crop. A given `spacing` comes before the file's."""
        with refusing_damage():
            spacing = _plausible(spacing or spacing_at_the_breast(self._dataset))
            stored = self._stored_in(box or self._all_of_a_crop(spacing))
            padding = greyscale.padding(stored, self._dataset)
            if padding is not None and 1 - padding.mean() < _MIN_TISSUE_SHARE:
                raise _blank("lies mostly in the padding outside the breast")
            roi = Roi.stretched(greyscale.brightness(stored, self._dataset), spacing, padding)
        step = max(2, min(roi.pixels.shape) // 128)
        if (
            np.count_nonzero(np.bincount(roi.pixels[::step, ::step].ravel() >> 4))
            < _MIN_GREY_LEVELS
        ):
            raise _blank("has almost no grey levels")
        return roi

    def overview(self, side: int) -> Roi:
        """The whole image, thinned to at most `side` pixels each way, for drawing a box on."""
        step = -(-max(self.frame) // side)
        with refusing_damage():
            stored = self._stored[::step, ::step]
            if stored.ndim == 3:  # marks in colour may lie outside the box to come
                return Roi.stretched(stored.mean(-1))
            padding = greyscale.padding(stored, self._dataset)
            if padding is not None and padding.all():
                raise _blank("is all padding")
            return Roi.stretched(greyscale.brightness(stored, self._dataset), None, padding)

    def check_pixels(self) -> None:
        """Refuse now an image whose pixels cannot be decoded."""
        _ = self._stored

    @property
    def pixels_sha256(self) -> str:
        """The same for the same stored values, whichever lossless syntax carried them."""
        if not self._sha256:
            digest = hashlib.sha256(str(self._stored.shape).encode())
            digest.update(self._stored.astype("<u2", order="C", copy=False).data)
            self._sha256 = digest.hexdigest()
        return self._sha256

    @property
    def _stored(self) -> Pixels:
        if self._decoded is None:
            with refusing_damage():
                self._decoded = decode(self._dataset)
        return self._decoded

    def _stored_in(self, box: Box) -> Pixels:
        _, _, columns, rows = self.frame
        if min(box.x, box.y) < 0 or box.x + box.width > columns or box.y + box.height > rows:
            raise Refusal(
                Code.BOX_OUTSIDE,
                f"box={box} reaches outside the image ({columns} × {rows} pixels). "
                "Give x,y,width,height with x the column and y the row of its top-left corner.",
            )
        if min(box.width, box.height) < MIN_SIDE:
            raise Refusal(
                Code.ROI_TOO_SMALL,
                f"the ROI is {box.width} × {box.height} pixels, and each side needs {MIN_SIDE}. "
                "Include some tissue around the lesion.",
            )
        return self._stored[box.slices]

    def _all_of_a_crop(self, spacing: Spacing | None) -> Box:
        y, x = spacing or _FINEST_USUAL_SPACING
        width, height = self.frame.width * x, self.frame.height * y
        sop_class = text(self._dataset, "SOPClassUID")
        is_mammography = sop_class == uid.DigitalMammographyXRayImageStorageForPresentation
        if max(width, height) <= (_WHOLE_MAMMOGRAPHY_CLASS_MM if is_mammography else _WHOLE_MM):
            return self.frame
        size = f"{width:.0f} × {height:.0f} mm"
        if not spacing:
            size = f"{self.frame.width} × {self.frame.height} pixels"
        raise Refusal(
            Code.ROI_REQUIRED,
            f"this is a whole mammogram ({size}). "
            "Send box=x,y,width,height around the lesion, or a cropped image.",
        )


def spacing_at_the_breast(dataset: Dataset) -> Spacing | None:
    """A PixelSpacing equal to the detector's has not been calibrated."""
    calibrated, detector = _pair(dataset, "PixelSpacing"), _pair(dataset, "ImagerPixelSpacing")
    if not detector or (calibrated and not np.allclose(calibrated, detector, rtol=1e-3)):
        return calibrated
    factor = float(first(dataset, "EstimatedRadiographicMagnificationFactor", 0)) or 1
    return Spacing(detector.y / factor, detector.x / factor)


def _pair(dataset: Dataset, keyword: str) -> Spacing | None:
    pair = [float(value) for value in values(dataset, keyword)]
    return Spacing(pair[0], pair[-1]) if any(pair) else None


def _plausible(spacing: Spacing | None) -> Spacing | None:
    low, high = _SPACING_RANGE_MM
    if spacing and not all(low <= each <= high for each in spacing):
        raise Refusal(
            Code.IMPLAUSIBLE_SPACING,
            f"the pixel spacing is {spacing.x:g} × {spacing.y:g} mm, and a mammogram's lies "
            f"between {low} and {high}. Give the true pixel_spacing in millimetres.",
        )
    return spacing


def _blank(cause: str) -> Refusal:
    return Refusal(Code.BLANK, f"the ROI {cause}. Check that the box is on the lesion.")
