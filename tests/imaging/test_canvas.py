import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tests.images import texture

from mammorank.imaging.canvas import Canvas, prepare
from mammorank.imaging.roi import Roi, Spacing
from mammorank.terms import LesionType

PAPER = Canvas(size=1024, crop_to=1024, pad_to=1024)


def test_the_papers_canvas_centre_crops_and_pads_evenly_without_scaling():
    roi = Roi.stretched(texture(300, 1224))
    prepared = prepare(roi, PAPER)
    kept = roi.pixels[:, 100:1124].astype(float)
    expected = np.pad((kept - kept.mean()) / kept.std(), [(362, 362), (0, 0)])
    np.testing.assert_allclose(prepared.image, [expected] * 3, atol=1e-5)
    assert prepared.kept == (100, 0, 1024, 300)


@given(st.integers(24, 500), st.integers(24, 500))
def test_the_whole_roi_fills_the_canvas_along_its_longer_side(rows, columns):
    roi = Roi.stretched(texture(500, 500)[:rows, :columns])
    prepared = prepare(roi, Canvas(size=112, speck_gain=2))
    _, _, width, height = prepared.placed
    assert prepared.kept == (0, 0, columns, rows)
    assert max(width, height) == 112
    assert min(width, height) == pytest.approx(112 * min(rows, columns) / max(rows, columns), abs=1)
    assert np.isfinite(prepared.image).all()


def test_pixels_that_are_not_square_keep_the_lesions_shape():
    roi = Roi.stretched(texture(50, 100), Spacing(y=0.2, x=0.1))
    assert prepare(roi, Canvas(size=64)).placed == (0, 0, 64, 64)


def test_a_speck_survives_scaling_in_the_third_channel():
    pixels = texture(1000, 1000)
    pixels[503:506, 503:506] += 600
    grey, _, specks = prepare(Roi.stretched(pixels), Canvas(size=100, speck_gain=2)).image
    assert np.unravel_index((specks - grey).argmax(), grey.shape) == (50, 50)


def test_size_is_known_or_left_out():
    sized = prepare(Roi.stretched(texture(170, 340), Spacing(0.1, 0.1)), PAPER, LesionType.MASS)
    np.testing.assert_allclose(sized.context, [np.log(2), 0, 1, 0, 1], atol=1e-6)
    assert not prepare(Roi.stretched(texture()), PAPER).context.any()
