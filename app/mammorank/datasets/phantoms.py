"""Synthetic lesions in tissue-like texture. They show the product at work and prove nothing."""

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from mammorank.imaging.roi import Spacing
from mammorank.terms import LesionType

SPACING = Spacing(0.05, 0.05)
BITS = 12

_Image = NDArray[np.float32]


def phantom(lesion_type: LesionType, suspicion: float, seed: int) -> NDArray[np.uint16]:
    """A 12-bit crop, from plainly benign at `suspicion` 0 to plainly malignant at 1."""
    rng = np.random.default_rng(seed)
    if lesion_type is LesionType.MASS:
        side, draw = 280 + 140 * suspicion, _mass
    else:
        side, draw = 130 + 520 * suspicion, _calcifications
    rows, columns = (round(side * rng.uniform(0.9, 1.1)) for _ in range(2))
    return _expose(_texture((rows, columns), rng) + draw((rows, columns), suspicion, rng), rng)


def tissue(rows: int, columns: int, seed: int) -> NDArray[np.uint16]:
    """12-bit texture with no lesion in it."""
    rng = np.random.default_rng(seed)
    return _expose(_texture((rows, columns), rng), rng)


def power_law_noise(shape: tuple[int, int], beta: float, rng: np.random.Generator) -> _Image:
    """Unit-variance noise whose power falls as frequency to the power −β."""
    frequency = np.hypot(*np.ix_(np.fft.fftfreq(shape[0]), np.fft.rfftfreq(shape[1])))
    gain = np.maximum(frequency, 1 / 400) ** (-beta / 2)
    noise = np.fft.irfft2(np.fft.rfft2(rng.standard_normal(shape)) * gain, shape)
    return np.asarray((noise - noise.mean()) / noise.std(), np.float32)


def _texture(shape: tuple[int, int], rng: np.random.Generator) -> _Image:
    """Breast structure has β near 3. The strands stand for ducts and Cooper's ligaments."""
    strands = np.zeros(shape, np.float32)
    grain = rng.uniform(0, math.pi)
    for _ in range(shape[0] * shape[1] // 3000):
        start = rng.uniform(0, shape[::-1])
        _stroke(strands, start, grain + rng.normal(0, 0.4), rng.uniform(60, 250), 3, rng.random())
    return power_law_noise(shape, 3.1, rng) + _blur(strands, 3.5)


def _expose(density: _Image, rng: np.random.Generator) -> NDArray[np.uint16]:
    exposed = density + _blur(rng.standard_normal(density.shape, np.float32), 0.9) * 0.5
    return np.asarray(np.clip(1600 + 150 * exposed, 0, 2**BITS - 1), np.uint16)


def _mass(shape: tuple[int, int], suspicion: float, rng: np.random.Generator) -> _Image:
    """Oval and circumscribed, then lobulated, then irregular and spiculated."""
    y, x = np.mgrid[-1 : 1 : shape[0] * 1j, -1 : 1 : shape[1] * 1j]
    outline = 0.62 - 0.12 * suspicion + 0.14 * suspicion * power_law_noise(shape, 3.4, rng)
    depth = 1 - (np.hypot(x, y * rng.uniform(1, 1.25)) / np.maximum(outline, 0.1)) ** 2
    body = _blur(np.sqrt(np.maximum(depth, 0)).astype(np.float32), 2 + 8 * suspicion)
    spicules = np.zeros(shape, np.float32)
    for _ in range(round(120 * max(0, suspicion - 0.5))):
        length = min(shape) * rng.uniform(0.35, 0.7)
        _stroke(spicules, np.array(shape[::-1]) / 2, rng.uniform(0, math.tau), length, 3, 1)
    return (3 + 2 * suspicion) * body + 1.1 * _blur(spicules, 2.5)


def _calcifications(shape: tuple[int, int], suspicion: float, rng: np.random.Generator) -> _Image:
    """One coarse and round, then a few punctate, then many fine and linear along a duct."""
    specks = np.zeros(shape, np.float32)
    centre = np.array(shape[::-1]) / 2
    if suspicion < 0.2:
        cv2.circle(specks, centre.astype(int).tolist(), int(rng.integers(9, 18)), 1.0, -1)
        return 8 * _blur(specks, 1.8)
    duct = rng.uniform(0, math.pi)
    along = np.array([math.cos(duct), math.sin(duct)])
    for _ in range(round(3 + 90 * suspicion**3)):
        place = centre * (1 + rng.normal(0, 0.2, 2) + along * rng.normal(0, 0.3 * suspicion))
        length = rng.exponential(12 * suspicion**3)
        width = int(rng.integers(3, 7))
        _stroke(specks, place, duct + rng.normal(0, 0.7), length, width, rng.uniform(0.4, 1))
    return 3.5 * _blur(specks, 1.5)


def _stroke(
    image: _Image, start: NDArray[np.floating], angle: float, length: float, width: int, ink: float
) -> None:
    end = start + length * np.array([math.cos(angle), math.sin(angle)])
    cv2.line(image, start.astype(int).tolist(), end.astype(int).tolist(), ink, width)


def _blur(image: _Image, sigma: float) -> _Image:
    return np.asarray(cv2.GaussianBlur(image, (0, 0), sigma))
