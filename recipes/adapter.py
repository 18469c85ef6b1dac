"""Tune a copy of EdgeFace to give, for a small face, what the untouched network gives for the large one."""

import math
from collections import deque
from pathlib import Path
from random import Random

import numpy as np
import onnx
import torch
from onnx import numpy_helper
from torch import Tensor, nn
from torch.nn import functional

from lrface.arrays import Array, Pixels
from lrface.recognition import shipped
from lrface.recognition.backbone import Backbone
from lrface.recognition.checkpoint import state_dict
from lrface.recognition.edgeface import output_basis, well_exposed
from lrface.training.neural import poses
from lrface.training.neural.blends import MARGIN, REACH
from lrface.training.neural.distil import contrast
from lrface.training.neural.export import to_onnx
from lrface.training.neural.optimiser import Optimiser, fast_precision
from lrface.training.neural.tensors import as_pixels
from lrface.vision import camera
from lrface.vision.camera_parameters import SURVEILLANCE_CAMERA
from lrface.vision.face import SIDE, Face
from recipes.edgenext import EdgeFaceNetwork
from recipes.face_sets import FaceSets
from recipes.sampler import TrainingFaces
from recipes.schedule import Schedule

CHECKPOINT = "adapter.pt"
# The later stages know far more faces than the training sets hold, and tuning makes them forget. The last is frozen.
_EARLY_RATE, _THIRD_STAGE_RATE = 6e-4, 8e-5
_BATCH, _MICRO_BATCH = 128, 32  # the smaller stays in the cache
_NEGATIVES, _NEGATIVES_LAST_STEPS, _SAME_PERSON = 8192, 8, 0.6
_CONTRAST_WEIGHT = 0.1
_BLENDS, _FRESH_BLENDS, _KEPT_BLENDS = 24, 8, 12_000
_TURNED, _BACKLIT = 6, 3  # of a batch
_SIZES_PX = (10, 48, 15)  # the least, the most and the usual
_CLEAN_SHARE, _DETECTED_SHARE = 0.15, 0.75
_MOST_SHIFT, _MOST_ZOOM = 0.15, 0.3  # past these, the detector has lost the face


class Sampler:
    """Real faces and fresh blends of them, as cameras catch them and the detector places them."""

    def __init__(self, sets: FaceSets, teacher: Backbone, seed: int) -> None:
        self._sets, self._teacher, self._rng = sets, teacher, Random(seed)
        self._real = TrainingFaces(sets, seed, torch.device("cpu"))
        self._blends: deque[tuple[Pixels, Array]] = deque(maxlen=_KEPT_BLENDS)

    def negatives(self) -> Tensor:
        return torch.tensor(self._real.targets[self._real.draw(_NEGATIVES)])

    def batch(self) -> tuple[Tensor, Tensor]:
        """Crops, and their targets."""
        fresh = as_pixels(self._real.blender.blend(_FRESH_BLENDS).images.float()).numpy()
        self._blends += zip(fresh, self._teacher.embed([Face.from_crop(each, MARGIN) for each in fresh]), strict=True)
        rows = self._real.draw(_BATCH - _BLENDS)
        sharp = self._sets.crops[rows]
        for change, part in ((poses.turned, np.s_[:_TURNED]), (poses.backlit, np.s_[-_BACKLIT:])):
            sharp[part] = as_pixels(change(self._real.faces(rows[part]), REACH).images.float()).numpy()
        examples = [*zip(sharp, self._real.targets[rows], strict=True), *self._rng.choices(self._blends, k=_BLENDS)]
        crops = np.array([self._caught(pixels).crop(SIDE) for pixels, _ in examples], np.float32)
        return torch.tensor(well_exposed(crops)), torch.tensor(np.array([target for _, target in examples]))

    def _caught(self, pixels: Pixels) -> Face:
        rng, face = self._rng, Face.from_crop(pixels, MARGIN)
        face = face.mirrored() if rng.random() < 0.5 else face
        size = math.exp(rng.triangular(*map(math.log, _SIZES_PX)))
        if rng.random() < _CLEAN_SHARE:
            return camera.shrunken(face, round(size))
        true = camera.snapshot(face, size, rng, SURVEILLANCE_CAMERA)
        loose = camera.misaligned(true, rng)
        if rng.random() >= _DETECTED_SHARE:
            return loose
        found = shipped.detector().realigned(loose)
        near = abs(found.centre - true.centre) < _MOST_SHIFT * size and abs(found.across / true.across - 1) < _MOST_ZOOM
        return found if near else loose


def _optimiser(layers: nn.Module, rate: float) -> Optimiser:
    """With decay, the differences would hold a shadow of the checkpoint."""
    matrices = [weight for weight in layers.requires_grad_().parameters() if weight.ndim == 2]
    return Optimiser(layers, rate, decay=0, kernels=matrices, rest_share=0.5)


def train(sets: FaceSets, checkpoint: bytes, teacher: Backbone, work: Path, minutes: float) -> None:
    """On the CPU, going on from the shipped adapter."""
    network, untouched = EdgeFaceNetwork(checkpoint), state_dict(checkpoint)
    basis, tuned = torch.tensor(output_basis(untouched)), shipped.adapter().added_to(untouched)
    network.load_state_dict({name: torch.tensor(tuned[name]) for name in network.state_dict()})
    first, second, third, _ = network.requires_grad_(False).get_submodule("model.stages").children()
    early = nn.ModuleList([network.model.stem, first, second])
    optimisers = [_optimiser(early, _EARLY_RATE), _optimiser(third, _THIRD_STAGE_RATE)]
    # The gradients of these few weights take a third of a step, so they are taken from an eighth of the faces.
    wide = [weight for name, weight in nn.ModuleList([second, third]).named_parameters() if "conv_dw" in name]
    schedule = Schedule(network, work / CHECKPOINT, minutes)
    sampler = Sampler(sets, teacher, schedule.steps)
    negatives = sampler.negatives()
    for progress in schedule:
        crops, targets = sampler.batch()
        for part, (some, wanted) in enumerate(zip(crops.split(_MICRO_BATCH), targets.split(_MICRO_BATCH), strict=True)):
            for weight in wide:
                weight.requires_grad_(part == 1 and schedule.steps % 2 == 0)
            with fast_precision(some.device):
                output = network(some)
            vectors = functional.normalize(output @ basis)
            with fast_precision(some.device):
                apart = contrast(vectors, wanted, negatives, _SAME_PERSON)
            agreement = (vectors * wanted).sum(dim=1)
            ((1 - agreement + _CONTRAST_WEIGHT * apart).sum() / _BATCH).backward()
            schedule.note(cosine=agreement)
        for optimiser in optimisers:
            optimiser.update(progress)
        if schedule.steps % _NEGATIVES_LAST_STEPS == 0:
            negatives = sampler.negatives()


def graph(checkpoint: bytes, work: Path) -> bytes:
    """The tuned network in ONNX, with each weight less the checkpoint's, in 16 bits."""
    network, original = EdgeFaceNetwork(checkpoint), state_dict(checkpoint)
    network.load_state_dict(torch.load(work / CHECKPOINT)["weights"])
    example = np.zeros((1, SIDE, SIDE, 3), np.float32)
    # Folding would rename the weights, and mix them.
    model = onnx.load_from_string(to_onnx(network, "crops", example, {0: "n"}, opset=20, fold=False))
    for tensor in model.graph.initializer:
        if tensor.name in original:
            difference = numpy_helper.to_array(tensor) - original[tensor.name]
            tensor.CopyFrom(numpy_helper.from_array(difference.astype(np.float16), tensor.name))
    return bytes(model.SerializeToString())
