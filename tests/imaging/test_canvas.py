import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tests.images import texture

from mammorank.imaging.canvas import Canvas, frame, over_roi, prepare
from mammorank.imaging.roi import Roi, Spacing
from mammorank.terms import LesionType

PAPER = Canvas(size=1024, crop_to=1024, pad_to=1024)


def test_the_papers_canvas_centre_crops_and_pads_evenly_without_scaling():
    roi = Roi.stretched(texture(300, 1224))
    prepared = prepare(roi, PAPER)
    kept = roi.pixels[:, 100:1124].astype(float)
    expected = np.pad((kept - kept.mean()) / kept.std(), [(362, 362), (0, 0)])
    np.testing.assert_allclose(prepared.image, [expected] * 3, atol=1e-5)
    assert frame((300, 1224), None, PAPER).kept == (100, 0, 1024, 300)


@given(st.integers(24, 500), st.integers(24, 500))
def test_the_whole_roi_fills_the_canvas_along_its_longer_side(rows, columns):
    roi = Roi.stretched(texture(500, 500)[:rows, :columns])
    prepared = prepare(roi, Canvas(size=112, speck_gain=2))
    kept, (_, _, width, height) = frame((rows, columns), None, Canvas(size=112))
    assert kept == (0, 0, columns, rows)
    assert max(width, height) == 112
    assert min(width, height) == pytest.approx(112 * min(rows, columns) / max(rows, columns), abs=1)
    assert np.isfinite(prepared.image).all()


def test_pixels_that_are_not_square_keep_the_lesions_shape():
    assert frame((50, 100), Spacing(y=0.2, x=0.1), Canvas(size=64)).placed == (0, 0, 64, 64)


@given(st.integers(40, 200), st.integers(40, 200), st.sampled_from([0, 1, (0, 1)]))
def test_an_upright_canvas_is_the_same_however_the_image_was_hung(rows, columns, axes):
    canvas = Canvas(size=64, crop_to=151, speck_gain=2, upright=True)
    pixels = texture(500, 500)[:rows, :columns]
    roi, flipped = Roi.stretched(pixels), Roi.stretched(np.flip(pixels, axes))
    np.testing.assert_array_equal(prepare(roi, canvas).image, prepare(flipped, canvas).image)
    grid = np.arange(16, dtype=np.float32).reshape(4, 4)
    np.testing.assert_array_equal(
        np.flip(over_roi(grid, roi, canvas, 32), axes), over_roi(grid, flipped, canvas, 32)
    )


def test_a_map_of_an_upright_canvas_marks_the_place_in_the_roi():
    pixels, canvas = texture(100, 100), Canvas(size=50, upright=True)
    pixels[10:20, 70:80] += 30000
    roi = Roi.stretched(pixels)
    row, column = divmod(over_roi(prepare(roi, canvas).image[0], roi, canvas, 100).argmax(), 100)
    assert (row // 10, column // 10) == (1, 7)


def test_a_speck_survives_scaling_in_the_third_channel():
    pixels = texture(1000, 1000)
    pixels[503:506, 503:506] += 600
    grey, _, specks = prepare(Roi.stretched(pixels), Canvas(size=100, speck_gain=2)).image
    assert np.unravel_index((specks - grey).argmax(), grey.shape) == (50, 50)


def test_size_is_known_or_left_out():
    sized = prepare(Roi.stretched(texture(170, 340), Spacing(0.1, 0.1)), PAPER, LesionType.MASS)
    np.testing.assert_allclose(sized.context, [np.log(2), 0, 1, 0, 1], atol=1e-6)
    assert not prepare(Roi.stretched(texture()), PAPER).context.any()
