"""What the light network learns from at a site: blends of the site's photos, as its cameras would show them."""

import math
from random import Random
from typing import NamedTuple

import numpy as np
import torch
from sklearn.linear_model import Ridge
from torch import Tensor
from torch.nn import functional

from lrface.arrays import Array, Pixels, batches
from lrface.evaluation.dataset import Dataset
from lrface.recognition import shipped
from lrface.recognition.backbone import Backbone
from lrface.training.neural.blends import MARGIN, Blender, FaceBatch
from lrface.training.neural.distil import pooled
from lrface.training.neural.networks import INPUT
from lrface.training.neural.tensors import as_pixels, places
from lrface.training.neural.views import views
from lrface.vision import camera
from lrface.vision.face import TEMPLATE, Face
from lrface.vision.site_camera import SiteCamera

_BATCH = 128
_MOST_PHOTOS = 5000
_FIRST_BLENDS, _BLENDS_TO_PROJECT, _KEPT_BLENDS, _FRESH_BLENDS = 128, 1024, 6000, 16
_BLENDS_AT_ONCE = 64
_SITE_SHARE = 0.7
_REAL_PHOTOS, _REAL_FRAMES, _NOT_FACES = 4, 6, 2
_BATCHES_A_FRAME = 200  # a real frame comes round no more often, or it would be learned by heart


class _Example(NamedTuple):
    """One face, as each of the two simulators takes it."""

    face: Face
    image: Tensor
    target: Tensor

    @classmethod
    def of_blend(cls, face: Face, target: Tensor) -> _Example:
        """A blend's pixels are the batched simulator's image already, so the two share them."""
        return cls(face, torch.from_numpy(face.pixels).permute(2, 0, 1), target)


class SiteSampler:
    """Labelling costs more than learning, so each batch adds a few blends to those that it draws from."""

    def __init__(self, dataset: Dataset, backbone: Backbone | None) -> None:
        self._rng = Random(0)
        self._backbone = backbone
        chosen = self._rng.sample(dataset.large, min(len(dataset.large), _MOST_PHOTOS))
        faces = [sample.face for sample in chosen]
        people = [sample.person or f"\x01{row}" for row, sample in enumerate(chosen)]
        self._blender = Blender(FaceBatch.of(faces), people)
        count = _BLENDS_TO_PROJECT if backbone else _FIRST_BLENDS
        blends = [face for _ in range(count // _BLENDS_AT_ONCE) for face in self._blended(_BLENDS_AT_ONCE)]
        own, pretrained = map(np.vstack, zip(*map(self._embeddings, batches(faces + blends, 256)), strict=True))
        # A backbone's space is its own, so it is projected into the networks'.
        self._projection = Ridge().fit(pretrained, own) if backbone else None
        targets = self._targets(own, pretrained)
        photo_targets = pooled(targets[: len(faces)], np.array(people))
        unmirrored = self._blender.faces.images[: len(faces)]
        self._photos = list(map(_Example, faces, unmirrored, photo_targets, strict=True))
        self._blends = list(map(_Example.of_blend, blends, targets[len(faces) :], strict=True))
        target_of = {person: photo.target for person, photo in zip(people, self._photos, strict=True)}
        self._frames = [(each.face, target_of[each.person]) for each in dataset.small if each.person in target_of]
        frames = [(each.face, each.jpeg_quality) for each in dataset.small]
        self.camera = SiteCamera.learn(frames, faces) if frames else None

    def _blended(self, count: int) -> list[Face]:
        images = self._blender.blend(count).images
        return [Face.from_crop(pixels, MARGIN) for pixels in as_pixels(images.float()).numpy()]

    def _embeddings(self, faces: list[Face]) -> tuple[Array, Array]:
        own = shipped.network().embed(faces, [shipped.network().settings.plans.large] * len(faces)).vectors
        return own, self._backbone.embed(faces) if self._backbone else own[:, :0]

    def _targets(self, own: Array, pretrained: Array) -> Tensor:
        targets = torch.tensor(own)
        if self._projection:
            targets += functional.normalize(torch.tensor(self._projection.predict(pretrained)))
        return functional.normalize(targets)

    def _not_a_face(self) -> _Example:
        face, _, target = self._rng.choice(self._photos)
        centre = face.centre + face.size_px * complex(self._rng.uniform(-0.5, 0.5), self._rng.uniform(-0.5, 0.5))
        zoom = face.across * self._rng.choice([1j, -1, -1j]) * self._rng.uniform(0.2, 1)
        piece = Face.around(face.pixels, centre, zoom)
        return _Example(piece, FaceBatch.of([piece]).images[0], torch.zeros_like(target))

    def _as_detected(self, face: Face) -> Pixels:
        crop = shipped.detector().realigned(camera.misaligned(face, self._rng)).crop(INPUT)
        return crop[:, ::-1] if self._rng.random() < 0.5 else crop

    def batch(self) -> tuple[Tensor, Tensor]:
        """Crops, and their targets."""
        rng, fresh = self._rng, self._blended(_FRESH_BLENDS)
        self._blends += map(_Example.of_blend, fresh, self._targets(*self._embeddings(fresh)), strict=True)
        del self._blends[:-_KEPT_BLENDS]
        frames = rng.sample(self._frames, min(_REAL_FRAMES, math.ceil(len(self._frames) / _BATCHES_A_FRAME)))
        examples = rng.choices(self._blends, k=_BATCH - len(frames) - _REAL_PHOTOS - _NOT_FACES)
        examples += rng.choices(self._photos, k=_REAL_PHOTOS)
        examples += [self._not_a_face() for _ in range(_NOT_FACES)]
        rng.shuffle(examples)
        if self.camera:
            count = round(_SITE_SHARE * len(examples))
            frames += [(self.camera.simulate(each.face, rng), each.target) for each in examples[:count]]
            del examples[:count]
        images = torch.stack([each.image for each in examples])
        crops = [*views(FaceBatch(images, places(TEMPLATE).expand(len(images), -1, -1))).crops.numpy()]
        crops += [self._as_detected(face) for face, _ in frames]
        targets = [each.target for each in examples] + [target for _, target in frames]
        return torch.tensor(np.stack(crops)), torch.stack(targets)
