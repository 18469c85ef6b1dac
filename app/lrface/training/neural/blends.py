"""Make new faces from few people: patchworks of warped, colour-matched training faces.

A teacher network labels each blend, so the student learns from far more identities than it has.
"""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from lrface.arrays import Array
from lrface.training.neural.tensors import PER_IMAGE, BatchRng, enlarged, places, sampled, ticks
from lrface.vision.face import MIRRORED_LANDMARKS, SIDE, TEMPLATE, Face

SIZE = 128  # the 112 px crop and its margin
REACH = SIZE / 2
MARGIN = (SIZE - SIDE) / 2 / SIDE
_GRID = 16
_PARTNER_POOL, _ALIKE_SHARE = 2048, 0.075
# The share of blends that have a first face, a second, a third and a fourth.
_WITH_FACE = (1, 0.95, 0.75, 0.45)
_STRETCH_PX, _FINE_STRETCH_PX = 3.3, 1.3
_EXAGGERATION = 0.3
_MASK_CELLS = (8, 7)
_TONE = 0.1
_CHEEKS_AND_NOSE = (slice(52, 104, 4), slice(40, 88, 4))
_LEAST_SKIN_LEVEL = 8  # so that a black face is not brightened without limit
_PHOTO_COUNT_POWER = -0.65


class FaceBatch(NamedTuple):
    images: Tensor
    points: Tensor  # N x 5 x 2: the places of the landmarks

    def take(self, rows: Tensor | slice) -> FaceBatch:
        return FaceBatch(self.images[rows], self.points[rows])

    def mirrored(self) -> FaceBatch:
        points = self.points[:, MIRRORED_LANDMARKS]
        return FaceBatch(self.images.flip(3), torch.stack([-points[..., 0], points[..., 1]], dim=-1))

    @classmethod
    def joined(cls, *parts: FaceBatch) -> FaceBatch:
        return cls(*map(torch.cat, zip(*parts, strict=True)))

    @classmethod
    def of(
        cls,
        faces: Sequence[Face],
        points: Sequence[Array] | None = None,
        device: torch.device | None = None,
        margin: float = MARGIN,
    ) -> FaceBatch:
        """`points` are each face's landmarks in its pixels; without them all poses count as frontal."""
        marks = np.tile(TEMPLATE, (len(faces), 1))
        if points is not None:
            marks = np.array([(p - face.origin) / face.across for face, p in zip(faces, points, strict=True)])
        crops = torch.tensor(np.stack([face.crop(SIZE, margin) for face in faces]), device=device)
        return cls(crops.permute(0, 3, 1, 2).contiguous(), places(marks).to(device))


class Blender:
    def __init__(self, faces: FaceBatch, people: Sequence[str]) -> None:
        self.faces = FaceBatch.joined(faces, faces.mirrored())
        self._device = faces.images.device
        self._skin = self.faces.images[..., *_CHEEKS_AND_NOSE].float().mean(dim=(2, 3)) + _LEAST_SKIN_LEVEL
        counts = Counter(people)
        # Much-photographed people would otherwise make up most of every blend.
        self._odds = torch.tensor([counts[person] ** _PHOTO_COUNT_POWER for person in people] * 2, device=self._device)

    def pick(self, count: int) -> Tensor:
        return torch.multinomial(self._odds, count, replacement=True)

    def blend(self, count: int) -> FaceBatch:
        rng = BatchRng(count, self._device)
        users = [max(1, round(count * share)) for share in _WITH_FACE]
        used = torch.stack([torch.arange(count, device=self._device) < rows for rows in users], dim=1)
        chosen = self._of_like_pose(rng, len(_WITH_FACE))
        points = self.faces.points[chosen]
        shape = (_shares(used, 1)[..., None, None] * points).sum(dim=1)
        skin = (_shares(used, 2)[..., None] * self._skin[chosen]).sum(dim=1)
        skin = skin * (rng.normal(_TONE, (1,)) + rng.normal(_TONE / 4, (3,))).exp()
        flows = enlarged(_stretch(rng)[:, None] + _flow(shape, points), SIZE)
        masks, axis = _masks(rng, used), ticks(SIZE, REACH, self._device)
        blends = torch.zeros(count, 3, SIZE, SIZE, device=self._device)
        for face, rows in enumerate(users):
            own, flow = chosen[:rows, face], flows[:rows, face]
            warped = sampled(self.faces.images[own], flow[:, 0] + axis, flow[:, 1] + axis[:, None], REACH)
            warped *= (skin[:rows] / self._skin[own])[..., None, None]
            blends[:rows].addcmul_(warped, masks[:rows, face, None])
        return FaceBatch(blends.round_().clamp_(0, 255).byte(), shape)

    def _of_like_pose(self, rng: BatchRng, sources: int) -> Tensor:
        first, pool, poses = self.pick(rng.count), self.pick(_PARTNER_POOL), self.faces.points.flatten(1)
        alike = torch.cdist(poses[first], poses[pool]).topk(round(_PARTNER_POOL * _ALIKE_SHARE), largest=False).indices
        partners = alike.gather(1, rng.uniform(0, alike.shape[1] - 1e-3, (sources - 1,)).long())
        return torch.cat([first[:, None], pool[partners]], dim=1)


def _shares(used: Tensor, unevenness: float) -> Tensor:
    weights = (torch.empty(used.shape, device=used.device).exponential_() ** unevenness + 1e-6) * used
    return weights / weights.sum(dim=1, keepdim=True)


def _flow(target: Tensor, sources: Tensor) -> Tensor:
    """For each source, a smooth displacement that brings its landmarks to the target's."""
    gaps = (ticks(_GRID, REACH, target.device) - target[..., None]) ** 2
    weights = (-(gaps[:, :, 0, None, :] + gaps[:, :, 1, :, None]) / 500).exp()
    weights = weights / (weights.sum(dim=1, keepdim=True) + 0.05)
    return torch.einsum("nphw,nfpc->nfchw", weights, sources - target[:, None])


def _stretch(rng: BatchRng) -> Tensor:
    """Change the shape of the face and of its parts, mostly symmetrically, as faces differ."""
    field = sum(
        enlarged(rng.normal(rng.uniform(0.15 * most, most, PER_IMAGE), (2, cells, cells)), _GRID)
        for cells, most in ((5, _STRETCH_PX), (11, _FINE_STRETCH_PX))
    )
    assert isinstance(field, Tensor)
    opposite = torch.stack([-field[:, 0], field[:, 1]], dim=1).flip(3)
    field = 0.9 * field + 0.7 * opposite
    return field - field[:, :, 6:12, 4:12].mean(dim=(2, 3), keepdim=True)


def _masks(rng: BatchRng, used: Tensor) -> Tensor:
    """Soft regions that sum to one. Both eyes usually come from one face."""
    used = used[..., None, None]
    fields = rng.normal(1, (used.shape[1], *_MASK_CELLS))
    fields = enlarged(fields + fields.flip(3) * rng.uniform(0.5, 1, PER_IMAGE), 32)
    masks = (fields * rng.uniform(1, 4, PER_IMAGE)).masked_fill(~used, -99).softmax(dim=1)
    # Mixing alone makes average faces, so some blends go past their sources.
    beyond = masks - used / used.sum(dim=1, keepdim=True)
    return enlarged(masks + beyond * rng.uniform(-_EXAGGERATION, 2 * _EXAGGERATION, PER_IMAGE).clamp(min=0), SIZE)
