import numpy as np
import pytest
from tests.images import item
from tests.pacs.objects import (
    BOX,
    RECTANGLE,
    graphic,
    mammogram,
    measurement_report,
    presentation_state,
)

from mammorank.pacs.marks import read_marks

IMAGE = mammogram()


def boxes(*graphics, **elements):
    return [mark.box for mark in read_marks(presentation_state(IMAGE, *graphics, **elements))]


@pytest.mark.parametrize(
    ("shape", "box"),
    [
        (RECTANGLE, BOX),
        (("POLYLINE", [0.5, 0.5, 30.5, 0.5, 30.5, 40.5, 0.5, 40.5, 0.5, 1.5]), (0, 0, 31, 41)),
        (("CIRCLE", [100, 200, 130, 240]), (50, 150, 100, 100)),
        (("ELLIPSE", [300, 180, 500, 180, 400, 100, 400, 260]), BOX),
        (("ELLIPSE", [60, 70, 140, 130, 115, 80, 85, 120]), (57, 63, 86, 74)),
    ],
)
def test_a_closed_shape_gives_its_bounding_box(shape, box):
    assert boxes(graphic(*shape)) == [box]


@pytest.mark.parametrize(
    "shape",
    [
        ("POINT", [50, 50]),
        ("POLYLINE", [0, 0, 90, 90]),
        ("POLYLINE", [0, 0, 90, 90, 0, 90]),
        ("POLYLINE", [0, 0, 90, 40, 40, 90, 0, 0]),
        ("POLYLINE", [0, 0, 200, 200, 200, 160, 160, 200, 200, 200, 0, 0]),
        ("POLYLINE", [0, 0, 90, 0, 90, 90, 50, 70, 0, 90]),
    ],
    ids=["point", "ruler", "angle", "arrowhead", "arrow in one stroke", "open line"],
)
def test_other_shapes_are_not_rois(shape):
    assert boxes(graphic(*shape)) == []


def test_the_parts_of_a_compound_arrow_are_not_rois():
    arrow = item(CompoundGraphicInstanceID=1, CompoundGraphicType="ARROW")
    assert boxes(graphic(*RECTANGLE, CompoundGraphicInstanceID=1), compounds=[arrow]) == []


@pytest.mark.parametrize("rotation", [0, 90, 180, 270])
@pytest.mark.parametrize("flip", ["N", "Y"])
def test_display_units_follow_the_displayed_area_its_rotation_and_its_flip(rotation, flip):
    x, y, width, height = BOX
    marked = np.zeros((400, 800), bool)
    marked[y : y + height, x : x + width] = True
    shown = np.rot90(marked[50:350, 200:700], -rotation // 90)[:, :: -1 if flip == "Y" else 1]
    (top, left), (bottom, right) = np.argwhere(shown).min(0), np.argwhere(shown).max(0) + 1
    corners = np.array([left, top, right, top, right, bottom, left, bottom, left, top])
    area = item(
        DisplayedAreaTopLeftHandCorner=[201, 51], DisplayedAreaBottomRightHandCorner=[700, 350]
    )
    outline = graphic("POLYLINE", (corners / (shown.shape[::-1] * 5)).tolist(), "DISPLAY")
    view = {"ImageRotation": rotation, "ImageHorizontalFlip": flip}
    assert boxes(outline, DisplayedAreaSelectionSequence=[area], **view) == [BOX]


def test_only_a_tracking_uid_names_the_lesion():
    named = graphic(*RECTANGLE, TrackingUID="1.2.3")
    state = presentation_state(IMAGE, named, graphic(*RECTANGLE, TrackingID="ROI 1"))
    assert [mark.tracking_uid for mark in read_marks(state)] == ["1.2.3", ""]
    assert read_marks(measurement_report(IMAGE)) == [(IMAGE.SOPInstanceUID, BOX, "1.2.3")]
