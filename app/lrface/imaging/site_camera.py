"""Learn what a site's cameras do from their frames, labelled or not, so as to do it to any face."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from random import Random
from typing import NamedTuple, Self

import cv2
import numpy as np

from lrface.arrays import Array, Pixels
from lrface.imaging import camera
from lrface.imaging.face import Face

_NOISES = (0.0, 2.0, 4.0, 7.0, 11.0, 16.0, 24.0)
_BLURS = (0.0, 0.5, 0.9)
_TRIALS = 64
_MOST_FRAMES = 256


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


@dataclass(frozen=True)
class SiteCamera:
    """A row a frame: red, green, blue, contrast, chroma, face size, JPEG quality, noise and blur.

    The first row instead holds the look of the usual sharp photo.
    """

    table: Array

    @classmethod
    def learn(cls, frames: Sequence[tuple[Face, int | None]], sharp: Sequence[Face]) -> Self:
        """`frames` are real small faces with their JPEG quality. Noise and blur are tried out on `sharp` faces."""
        frames = Random(0).sample(frames, min(len(frames), _MOST_FRAMES))
        rows = [[*np.mean([np.hstack(_look(face)) for face in sharp[:200]], axis=0), 0, 0]]
        rows += [[*np.hstack(_look(face)), face.size_px, quality or 0] for face, quality in frames]
        real = np.mean([_texture(face) for face, _ in frames], axis=0)

        def mismatch(candidate: SiteCamera) -> float:
            rng = Random(0)
            made = [_texture(candidate.film(rng.choice(sharp), rng)) for _ in range(_TRIALS)]
            return float(np.abs(np.mean(made, axis=0) - real).sum())

        tables = (np.array([[*row, *setting] for row in rows], np.float32) for setting in product(_NOISES, _BLURS))
        return min(map(cls, tables), key=mismatch)

    def film(self, face: Face, rng: Random) -> Face:
        """The face as it would look in one of the frames, picked at random."""
        usual, frame = self.table[0], self.table[rng.randrange(1, len(self.table))]
        usual_look, look = (_Look(row[:3], float(row[3]), float(row[4])) for row in (usual, frame))
        size, quality, noise, blur = frame[5:].clip(0, [64, 100, 50, 2]).tolist()
        # The usual face gets the frame's look, so faces stay as different from each other as they are.
        gain = look.contrast / usual_look.contrast
        saturation = min(1.5, look.chroma / (usual_look.chroma * gain + 1e-3))
        matrix = gain * (saturation * np.eye(3) + (1 - saturation) * np.array([[0.299, 0.587, 0.114]] * 3))
        shift = look.colour - matrix @ (usual_look.colour + _look(face).colour) / 2
        lit = Face(cv2.transform(face.pixels, np.column_stack([matrix, shift])), face.origin, face.across, face.down)

        def capture(pixels: Pixels, width: int, height: int, rng: Random) -> Pixels:
            if blur:
                pixels = cv2.GaussianBlur(pixels, (0, 0), blur * rng.uniform(0.7, 1.3) * pixels.shape[1] / width)
            small = camera.add_noise(camera.shrink(pixels, width, height), noise * rng.uniform(0.7, 1.3), rng)
            if look.chroma < 0.3:
                small = cv2.cvtColor(np.ascontiguousarray(small[..., 1]), cv2.COLOR_GRAY2RGB)
            return camera.compress(small, round(quality)) if quality else small

        return camera.snapshot(lit, max(9, size * math.exp(rng.gauss(0, 0.08))), rng, capture)
