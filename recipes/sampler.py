"""An endless supply of batches: real faces, fresh blends and things that are no face, with the teacher's answers."""

import cmath
import math
from pathlib import Path
from random import Random
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from lrface.arrays import Array
from lrface.training.neural.blends import Blender, FaceBatch
from lrface.training.neural.distil import NEGATIVES
from lrface.training.neural.networks import DIMENSION, INPUT, Student
from lrface.training.neural.optimiser import fast_precision
from lrface.training.neural.tensors import as_pixels, places
from lrface.vision.face import SIDE, Face
from recipes import calibration, photos
from recipes.face_sets import FaceSets
from recipes.teacher import AT_ONCE, THIRD_STAGE, Teacher, compiled, without_margin

_BLEND_SHARE, _NOT_FACE_SHARE = 3 / 4, 1 / 64
_BLENDED_FACES = {"cpu": 14_000, "cuda": 45_000}
_NOT_FACES, _HINTED_FACES = 8000, 1024
_WHITENING = 1.0
_OWN_WEIGHT = 0.2  # it keeps what earlier teachers taught


class TrainingFaces:
    """Draws the real faces of the training split, and blends them."""

    def __init__(self, sets: FaceSets, seed: int, device: torch.device) -> None:
        self._rng = np.random.default_rng(seed)
        self._crops, self._points = torch.from_numpy(sets.crops).to(device), places(sets.points).to(device)
        self._odds, self.targets = sets.odds(sets.split()[0]), sets.targets()
        frontal = self._odds * (sets.source != "cfp-profile")
        count = min(_BLENDED_FACES[device.type], int(np.count_nonzero(frontal)))
        blended = np.sort(self._rng.choice(len(frontal), count, replace=False, p=frontal / frontal.sum()))
        self.blender = Blender(self.faces(blended), list(map(str, blended)))

    def draw(self, count: int) -> Array:
        return self._rng.choice(len(self._odds), count, p=self._odds)

    def faces(self, rows: Array) -> FaceBatch:
        return FaceBatch(self._crops[rows].permute(0, 3, 1, 2).contiguous(), self._points[rows])


class Batch(NamedTuple):
    faces: FaceBatch
    targets: Tensor  # zeros for what is no face
    hints: Tensor


class Sampler:
    """A target is EdgeFace's answer, turned into the students' space, with some of the shipped heavy network's."""

    def __init__(self, data: Path, sets: FaceSets, checkpoint: bytes, seed: int, device: torch.device) -> None:
        self._real, self.teacher, self._device = TrainingFaces(sets, seed, device), Teacher(checkpoint, device), device
        heavy = Student.shipped("heavy").to(device, memory_format=torch.channels_last).eval()  # type: ignore[call-overload]
        self._shipped = compiled(heavy, device)
        self._real_answers = torch.tensor(self._real.targets, device=device)
        rows = sets.sampled_rows(calibration.SAMPLED)
        typical = self._real.faces(rows)
        self._not_faces = _not_faces(data, typical)
        own, hints = self._own(typical), self._labelled(typical.take(slice(_HINTED_FACES)))[1]
        self._hint_mean = hints.mean(dim=0)
        self._hint_scale = (hints - self._hint_mean).std()
        # Orthogonal Procrustes. A regression would shrink what the students do not know yet, and cost them rank-1.
        whitening = torch.tensor(calibration.normaliser(sets.vectors[rows], _WHITENING).whitening, device=device)
        left, _, right = torch.linalg.svd((self._real_answers[rows] @ whitening).T @ own, full_matrices=False)
        self._projection = whitening @ left @ right
        self.negatives = self._targets(self._real_answers[rows], own)[:NEGATIVES]

    def batch(self, count: int) -> Batch:
        faces, known, is_face = self._drawn(count)
        answers, hints = self._labelled(faces)
        answers[: len(known)] = known
        targets = self._targets(answers, self._own(faces)) * is_face[:, None]
        self.negatives = torch.cat([targets[is_face], self.negatives])[:NEGATIVES]
        return Batch(faces, targets, (hints - self._hint_mean) / self._hint_scale)

    def _drawn(self, count: int) -> tuple[FaceBatch, Tensor, Tensor]:
        """The faces, EdgeFace's answers for the real ones, which come first, and a mask of those that are faces."""
        blends = self._real.blender.blend(round(count * _BLEND_SHARE))
        others = self._not_faces.take(torch.randint(_NOT_FACES, (math.ceil(count * _NOT_FACE_SHARE),)))
        real = self._real.draw(count - len(blends.images) - len(others.images))
        is_face = torch.arange(count, device=self._device) < count - len(others.images)
        return FaceBatch.joined(self._real.faces(real), blends, others), self._real_answers[real], is_face

    def _targets(self, answers: Tensor, own: Tensor) -> Tensor:
        return functional.normalize(functional.normalize(answers @ self._projection) + _OWN_WEIGHT * own)

    def _labelled(self, faces: FaceBatch) -> tuple[Tensor, Tensor]:
        answers, (hints,) = self.teacher(without_margin(faces.images), [THIRD_STAGE])
        return answers, hints.permute(0, 3, 1, 2)

    @torch.no_grad()
    def _own(self, faces: FaceBatch) -> Tensor:
        vectors = []
        for images in faces.images.split(AT_ONCE[self._device.type]):
            crops = as_pixels(functional.avg_pool2d(without_margin(images).float(), SIDE // INPUT))
            with fast_precision(self._device):
                vectors.append(self._shipped(crops)[:, :DIMENSION].float())
        return functional.normalize(torch.cat(vectors))


def _not_faces(data: Path, faces: FaceBatch) -> FaceBatch:
    """Pieces of scenes, and faces on their side or head."""
    rng, scenes = Random(0), [scene.pixels for scene in photos.scenes(data)[0] if not scene.labels]
    pieces = [
        Face.around(
            rng.choice(scenes),
            complex(rng.uniform(40, 260), rng.uniform(40, 260)),
            cmath.rect(math.exp(rng.uniform(2.5, 5.6)) / SIDE, rng.uniform(0, 2 * math.pi)),
        )
        for _ in range(_NOT_FACES)
    ]
    others = FaceBatch.of(pieces, device=faces.images.device)
    for turns in (1, 2, 3):
        rows = others.images[turns::16]
        rows.copy_(faces.images[torch.randint(len(faces.images), (len(rows),))].rot90(turns, (2, 3)))
    return others
