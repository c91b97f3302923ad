"""The regions that a radiologist drew, from a presentation state or a TID 1500 report. Pure."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray
from pydicom import Dataset

from mammorank.errors import Code, Refusal
from mammorank.imaging.dicom import code_values, first, refusing_damage, text, values
from mammorank.imaging.roi import Box

MAX_MARKS = 200

_Points = NDArray[np.float64]
"""(points, 2) as column, row. 0, 0 is the top-left corner of the top-left pixel."""

_MEASUREMENT_GROUP, _TRACKING_UID = "125007", "112040"
_CLOSED_WITHIN = 1.5  # pixels: a freehand outline seldom ends exactly where it began


class Mark(NamedTuple):
    image_uid: str
    box: Box
    """It may reach past the image's edge, as an ellipse around a lesion at the chest wall does."""
    tracking_uid: str
    """It alone names a lesion: viewers call the first mark on every image "ROI 1"."""


def read_marks(dataset: Dataset) -> list[Mark]:
    """Closed shapes only. Rulers, angles, arrows, points and text are not ROIs."""
    marks: dict[Mark, None] = {}
    with refusing_damage():
        for found in (_in_presentation_state(dataset), _in_report(dataset, None)):
            for mark in found:
                marks[mark] = None
                if len(marks) > MAX_MARKS:
                    raise Refusal(
                        Code.INVALID_DICOM,
                        f"it has more than {MAX_MARKS} marks. Send only those around lesions.",
                    )
    return list(marks)


def _in_presentation_state(state: Dataset) -> Iterator[Mark]:
    every_image = [
        uid for series in values(state, "ReferencedSeriesSequence") for uid in _images(series)
    ]
    for annotation in values(state, "GraphicAnnotationSequence"):
        tools = {
            first(compound, "CompoundGraphicInstanceID")
            for compound in values(annotation, "CompoundGraphicSequence")
            if text(compound, "CompoundGraphicType") not in ("RECTANGLE", "ELLIPSE")
        } - {None}
        for graphic in values(annotation, "GraphicObjectSequence"):
            if first(graphic, "CompoundGraphicInstanceID") in tools:
                continue
            for image in _images(annotation) or every_image:
                points = _points(graphic)
                if text(graphic, "GraphicAnnotationUnits") == "DISPLAY":
                    points = _from_display(points, state, image)
                if box := _bounds(text(graphic, "GraphicType"), points):
                    yield Mark(image, box, text(graphic, "TrackingUID"))


def _in_report(parent: Dataset, tracking_uid: str | None) -> Iterator[Mark]:
    """`tracking_uid` is None outside a measurement group, where a CAD report's findings lie."""
    children = values(parent, "ContentSequence")
    if _MEASUREMENT_GROUP in _concept(parent):
        tracking_uid = next((text(c, "UID") for c in children if _TRACKING_UID in _concept(c)), "")
    if tracking_uid is not None and text(parent, "ValueType") == "SCOORD":
        box = _bounds(text(parent, "GraphicType"), _points(parent))
        for child in children:
            if box and (source := first(child, "ReferencedSOPSequence")):
                yield Mark(text(source, "ReferencedSOPInstanceUID"), box, tracking_uid)
    for child in children:
        yield from _in_report(child, tracking_uid)


def _concept(item: Dataset) -> set[str]:
    return code_values(item, "ConceptNameCodeSequence")


def _images(item: Dataset) -> list[str]:
    references = values(item, "ReferencedImageSequence")
    return [text(each, "ReferencedSOPInstanceUID") for each in references]


def _points(graphic: Dataset) -> _Points:
    return np.array(values(graphic, "GraphicData"), float).reshape(-1, 2)


def _from_display(points: _Points, state: Dataset, image: str) -> _Points:
    """Fractions of the displayed area, which is rotated clockwise and then flipped (C.10.6)."""
    areas = values(state, "DisplayedAreaSelectionSequence")
    area = next(each for each in areas if image in (_images(each) or [image]))
    corners = np.array(
        [area.DisplayedAreaTopLeftHandCorner, area.DisplayedAreaBottomRightHandCorner], float
    )
    across, down = points.T
    if text(state, "ImageHorizontalFlip") == "Y":
        across = 1 - across
    for _ in range(int(first(state, "ImageRotation", 0)) // 90 % 4):
        across, down = down, 1 - across
    start, end = corners.min(0) - 1, corners.max(0)  # these count whole pixels, from 1
    return np.asarray(start + np.column_stack([across, down]) * (end - start))


def _bounds(kind: str, points: _Points) -> Box | None:
    match kind:
        case "CIRCLE":
            centre, reach = points[0], np.linalg.norm(points[1] - points[0])
        case "ELLIPSE":  # the ends of one axis, then of the other
            centre = points.mean(0)
            reach = np.hypot(points[1] - points[0], points[3] - points[2]) / 2
        case "POLYLINE" | "INTERPOLATED" | "POLYGON" if _is_outline(points):
            centre, reach = (points.max(0) + points.min(0)) / 2, np.ptp(points, axis=0) / 2
        case _:
            return None
    # Coordinates are 32-bit floats, whose last digit must not add a row of pixels.
    left, top = map(int, np.floor(np.round(centre - reach, 2)))
    right, bottom = map(int, np.ceil(np.round(centre + reach, 2)))
    return Box(left, top, right - left, bottom - top) if right > left and bottom > top else None


def _is_outline(points: _Points) -> bool:
    """Closed, with more corners than an arrowhead, and not mostly empty as an arrow's shaft is."""
    if len(points) < 5 or np.linalg.norm(points[-1] - points[0]) > _CLOSED_WITHIN:
        return False
    hull = cv2.convexHull(points.astype(np.float32))
    return bool(cv2.contourArea(points.astype(np.float32)) > 0.2 * cv2.contourArea(hull))
