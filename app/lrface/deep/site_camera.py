"""Learn what a site's cameras do from their frames, labelled or not, so as to do it to any face."""

import math
from collections.abc import Sequence
from itertools import product
from random import Random
from typing import NamedTuple

import cv2
import numpy as np

from lrface.arrays import Array, Pixels
from lrface.imaging import camera
from lrface.imaging.face import Face

_NOISES = (0.0, 2.0, 4.0, 7.0, 11.0, 16.0, 24.0)
_BLURS = (0.0, 0.5, 0.9)
_TRIALS = 64


class _Look(NamedTuple):
    colour: Array
    contrast: float
    chroma: float


def _look(face: Face) -> _Look:
    """Measured on a coarse copy, which noise hardly touches."""
    coarse = cv2.resize(face.crop(16), (4, 4), interpolation=cv2.INTER_AREA).reshape(-1, 3).astype(np.float32)
    colour = coarse.mean(axis=0)
    grey = coarse.mean(axis=1, keepdims=True)
    return _Look(colour, float(grey.std()) + 1, float((coarse - colour - (grey - grey.mean())).std()))


def _texture(face: Face) -> Array:
    """The log energy of the finest detail and of the next finest."""
    grey = cv2.cvtColor(face.crop(max(8, round(face.size_px))), cv2.COLOR_RGB2GRAY).astype(np.float32)
    fine, medium = cv2.GaussianBlur(grey, (0, 0), 0.7), cv2.GaussianBlur(grey, (0, 0), 1.5)
    return np.log([(grey - fine).std() + 0.1, (fine - medium).std() + 0.1])


class SiteCamera:
    def __init__(self, frames: Sequence[tuple[Face, int | None]], sharp: Sequence[Face]) -> None:
        """`frames` are real small faces with their JPEG quality. Noise and blur are found by trying them on `sharp` faces."""
        self._frames = [(_look(face), face.size_px, quality) for face, quality in frames]
        self._usual = _Look(*(np.mean(column, axis=0) for column in zip(*map(_look, sharp[:200]), strict=True)))
        real = np.mean([_texture(face) for face, _ in frames[:500]], axis=0)

        def mismatch(setting: tuple[float, float]) -> float:
            self._noise, self._blur = setting
            rng = Random(0)
            made = [_texture(self.film(rng.choice(sharp), rng)) for _ in range(_TRIALS)]
            return float(np.abs(np.mean(made, axis=0) - real).sum())

        self._noise, self._blur = min(product(_NOISES, _BLURS), key=mismatch)

    def film(self, face: Face, rng: Random) -> Face:
        """The face as it would look in one of the frames, picked at random."""
        look, size, quality = rng.choice(self._frames)
        # The usual face gets the frame's look, so faces stay as different from each other as they are.
        gain = look.contrast / self._usual.contrast
        saturation = min(1.5, look.chroma / (self._usual.chroma * gain + 1e-3))
        matrix = gain * (saturation * np.eye(3) + (1 - saturation) * np.array([[0.299, 0.587, 0.114]] * 3))
        shift = look.colour - matrix @ (self._usual.colour + _look(face).colour) / 2
        lit = Face(cv2.transform(face.pixels, np.column_stack([matrix, shift])), face.origin, face.across, face.down)

        def capture(pixels: Pixels, width: int, height: int, rng: Random) -> Pixels:
            if self._blur:
                pixels = cv2.GaussianBlur(pixels, (0, 0), self._blur * rng.uniform(0.7, 1.3) * pixels.shape[1] / width)
            small = camera.add_noise(camera.shrink(pixels, width, height), self._noise * rng.uniform(0.7, 1.3), rng)
            if look.chroma < 0.3:
                small = cv2.cvtColor(np.ascontiguousarray(small[..., 1]), cv2.COLOR_GRAY2RGB)
            return camera.compress(small, quality) if quality else small

        return camera.snapshot(lit, max(9, size * math.exp(rng.gauss(0, 0.08))), rng, capture)
