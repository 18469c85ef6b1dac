"""Make new faces from few people: patchworks of warped, colour-matched training faces.

A teacher network labels each blend, so the student learns from far more identities than it has.
"""

from collections import Counter
from collections.abc import Sequence

import cv2
import numpy as np

from lrface.arrays import Array, Pixels
from lrface.imaging.face import TEMPLATE, Face

MARGIN = 1 / 14
SIZE = 128  # the 112 px crop and its margin
_GRID = 8
_PARTNER_POOL = 400
_CELLS = (np.arange(_GRID) + 0.5) * SIZE / _GRID
_NODES = (_CELLS[None, :] + 1j * _CELLS[:, None]).ravel()
_IDENTITY = np.dstack(np.meshgrid(np.arange(SIZE), np.arange(SIZE))).astype(np.float32)
_MIRRORED_POINTS = [1, 0, 2, 4, 3]
_SKIN = np.s_[52:104:4, 40:88:4]


class Blender:
    def __init__(self, faces: Sequence[Face], people: Sequence[str], points: Sequence[Array] | None = None) -> None:
        """`points` are each face's landmarks in its pixels; without them all poses count as frontal."""
        self.crops = np.stack([face.crop(SIZE, MARGIN) for face in faces])
        self.points = np.tile(TEMPLATE, (len(faces), 1))
        if points is not None:
            self.points = np.array([(p - f.origin) / f.across for f, p in zip(faces, points, strict=True)])
        self.points += (SIZE - 112) / 2 * (1 + 1j)
        self.mirrored_points = SIZE - self.points[:, _MIRRORED_POINTS].conj()
        self.skin = np.stack([crop[_SKIN].mean(axis=(0, 1)) for crop in self.crops]) + 8
        counts = Counter(people)
        # Much-photographed people would otherwise make up most of every blend.
        self.odds = np.cumsum([counts[person] ** -0.65 for person in people])

    def blend(self, rng: np.random.Generator) -> Pixels:
        count = rng.choice([1, 2, 3, 4], p=[0.12, 0.3, 0.38, 0.2])
        chosen, mirrored = self._of_like_pose(count, rng)
        points = np.where(mirrored[:, None], self.mirrored_points[chosen], self.points[chosen])
        shape = rng.dirichlet(np.ones(count)) @ points
        stretch = _random_stretch(rng)
        skin = rng.dirichlet(np.ones(count) * 0.5) @ self.skin[chosen]
        blend = np.zeros((SIZE, SIZE, 3), np.float32)
        for index, flip, own, mask in zip(chosen, mirrored, points, _masks(count, rng), strict=True):
            crop = cv2.flip(self.crops[index], 1) if flip else self.crops[index]
            warped = _warp(crop, stretch + _flow(shape, own))
            matched = cv2.transform(warped, np.diag(skin / self.skin[index]))
            blend += cv2.multiply(matched, cv2.merge([mask] * 3), dtype=cv2.CV_32F)
        return cv2.convertScaleAbs(blend)

    def _of_like_pose(self, count: int, rng: np.random.Generator) -> tuple[Array, Array]:
        pool = np.searchsorted(self.odds, rng.random(_PARTNER_POOL) * self.odds[-1])
        mirrored = rng.random(_PARTNER_POOL) < 0.5
        points = np.where(mirrored[:, None], self.mirrored_points[pool], self.points[pool])
        alike = np.argsort(np.abs(points - points[0]).sum(axis=1), kind="stable")[1:30]
        picks = np.append(0, rng.choice(alike, count - 1, replace=False))
        return pool[picks], mirrored[picks]


def _flow(target: Array, source: Array) -> Array:
    """A smooth displacement on the grid that brings the source's landmarks to the target's."""
    weights = np.exp(-(np.abs(_NODES[:, None] - target) ** 2) / 500)
    flow: Array = (weights @ (source - target) / (weights.sum(axis=1) + 0.05)).reshape(_GRID, _GRID)
    return flow


def _random_stretch(rng: np.random.Generator) -> Array:
    """Change the head's shape, mostly symmetrically, as heads differ."""
    coarse = rng.normal(0, rng.uniform(0.5, 3.0), (5, 5, 2))
    symmetric = (coarse + coarse[:, ::-1] * [-1, 1]) * 0.7 + coarse * 0.2
    field = cv2.resize(symmetric, (_GRID, _GRID), interpolation=cv2.INTER_CUBIC)
    field -= field[3:6, 2:6].mean(axis=(0, 1))
    stretch: Array = field[..., 0] + 1j * field[..., 1]
    return stretch


def _warp(crop: Pixels, flow: Array) -> Pixels:
    field = cv2.resize(np.dstack([flow.real, flow.imag]).astype(np.float32), (SIZE, SIZE))
    return cv2.remap(crop, field + _IDENTITY, np.empty(0), cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)


def _masks(count: int, rng: np.random.Generator) -> list[Array]:
    """Soft regions that sum to one. Both eyes usually come from one face."""
    fields = rng.normal(size=(count, 6, 5))
    fields = fields + fields[:, :, ::-1] * rng.uniform(0.5, 1)
    smooth = np.stack([cv2.resize(field, (32, 32), interpolation=cv2.INTER_CUBIC) for field in fields])
    weights = np.exp(smooth * rng.uniform(1, 3.5)).astype(np.float32)
    return [cv2.resize(weight, (SIZE, SIZE)) for weight in weights / weights.sum(axis=0)]
