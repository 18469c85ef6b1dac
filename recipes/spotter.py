"""Train the detector's spotter, on wide patches of the crowds at every zoom."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from random import Random

import numpy as np
from torch import Tensor
from torch.nn import functional

from lrface.arrays import Array, Pixels
from lrface.training.neural.export import quantise, to_onnx
from lrface.training.neural.optimiser import best_device
from lrface.vision import camera, scanning
from lrface.vision.camera_parameters import SURVEILLANCE_CAMERA
from lrface.vision.face import SIDE, Face
from recipes import detector_samples as samples
from recipes.crowds import IGNORED
from recipes.detector_fitting import Batch, fit
from recipes.detector_networks import Spotter
from recipes.detector_samples import Scene

_SIDES = (128, 256)  # a photo of large faces, once they are shrunk, fills only the first
_PIXELS = {"cpu": 6 * 256**2, "cuda": 64 * 256**2}  # a batch
_SPOTTED_PX, _SOUGHT_PX = (5.5, 90), (7, 56)  # the faces that count, and the one that a patch is made for
_LEAST_STEP, _MOST_COVER = 0.6, 1.3  # source pixels a patch's pixel, and a patch's side in its photo's
_ANYWHERE_SHARE, _UNSPOILT_SHARE, _SIDEWAYS_SHARE = 0.15, 0.35, 0.06
_CAMERA = replace(
    SURVEILLANCE_CAMERA,
    defocus_share=0.15,
    motion_share=0.2,
    motion_px=(0.5, 2.5),
    motion_grows_from_px=math.inf,
    relit_share=0.5,
    grey_share=0.1,
)
_CORE, _RIM = 0.13, 0.4  # in a face's sizes from its centre: its cells, and those that are ignored
_LEAST_CORE_PX, _LEAST_RIM_PX = 3.2, 5
_WORTH = (5.5, 20), (0.6, 2)  # by size, or a crowd's specks would be most of the loss


def sample(scene: Scene, face: Face | None, side: int, rng: Random) -> tuple[Pixels, Array]:
    """A patch with that face somewhere in it, its very edge too, and the patch's `_targets`."""
    height, width = scene.pixels.shape[:2]
    widest = max(_LEAST_STEP, _MOST_COVER * min(height, width) / side)
    zoom = samples.log_uniform(_LEAST_STEP, widest, rng)
    centre = complex(rng.uniform(0, width), rng.uniform(0, height))
    if face:
        least, most = (min(max(face.size_px / size, _LEAST_STEP), widest) for size in reversed(_SOUGHT_PX))
        zoom = samples.log_uniform(least, most, rng)
        centre = face.centre + zoom * side * complex(rng.uniform(-0.5, 0.5), rng.uniform(-0.5, 0.5))
    x, y = (min(zoom * side, length) / 2 for length in (width, height))
    centre = complex(min(max(centre.real, x), width - x), min(max(centre.imag, y), height - y))
    step = zoom * samples.tilt_at_random(rng)
    patch = Face.around(scene.pixels, centre, step * side / SIDE).crop(side)
    if rng.random() > _UNSPOILT_SHARE:
        patch = camera.capture(patch, side, side, rng, _CAMERA)
    targets = _targets((scene.centres - centre) / step + side * (0.5 + 0.5j), scene.sizes / zoom, scene.precision, side)
    if rng.random() < _SIDEWAYS_SHARE:  # no faces then, so that enrolment can tell which way is up
        turns = rng.randint(1, 3)
        return np.rot90(patch, turns), np.rot90(targets, turns) * np.array([0, 0, 0, 0, 1], np.float32)
    if rng.random() < 0.5:
        return patch[:, ::-1], targets[:, ::-1] * np.array([1, -1, 1, 1, 1], np.float32)
    return patch, targets


def _targets(centres: Array, sizes: Array, precision: Array, side: int) -> Array:
    """For each cell: whether it is a face, the offset to the centre, the log size, and how much it counts."""
    ticks = (np.arange(side // scanning.STRIDE) + 0.5) * scanning.STRIDE
    cells = ticks + 1j * ticks[:, None]
    targets = np.zeros((*cells.shape, 5), np.float32)
    targets[..., -1] = 1
    rims, cores = np.maximum(_LEAST_RIM_PX, _RIM * sizes), []
    middle = np.maximum(*np.abs([centres.real - side / 2, centres.imag - side / 2]))
    for row in np.flatnonzero(middle < side / 2 + rims).tolist():
        centre, size, rim = centres[row], sizes[row], rims[row]
        window = tuple(slice(*ticks.searchsorted([at - rim, at + rim])) for at in (centre.imag, centre.real))
        offsets, own = centre - cells[window], targets[window]
        own[np.abs(offsets) < rim, -1] = 0
        if precision[row] != IGNORED and _SPOTTED_PX[0] <= size <= _SPOTTED_PX[1]:
            cores.append((own, offsets, np.abs(offsets) < max(_LEAST_CORE_PX, _CORE * size), size))
    for own, offsets, core, size in cores:
        own[core] = 1, 0, 0, math.log(size / scanning.ANCHOR_PX), np.interp(size, *_WORTH) / max(2, core.sum()) ** 0.5
        own[core, 1], own[core, 2] = offsets[core].real / scanning.STRIDE, offsets[core].imag / scanning.STRIDE
    return targets


def _loss(cells: Tensor, targets: Tensor) -> Tensor:
    is_face, places, weights = targets[..., 0], targets[..., 1:4], targets[..., 4]
    finding = functional.binary_cross_entropy_with_logits(cells[..., 0], is_face, weights, reduction="sum")
    errors = (cells[..., 1:] - places).abs()
    placing = (errors[..., :2].sum(dim=-1) / places[..., 2].exp() / 2 + errors[..., 2]) * is_face * weights
    return (finding + placing.sum()) / (is_face * weights).sum().clamp(min=1)


def train(scenes: Sequence[Scene], work: Path, minutes: float) -> bytes:
    positives = samples.by_odds(samples.positives(scenes))
    device = best_device().type

    def patch(side: int, rng: Random) -> tuple[Pixels, Array]:
        if rng.random() < _ANYWHERE_SHARE:
            return sample(rng.choice(scenes), None, side, rng)
        scene, row = rng.choice(positives)
        return sample(scene, scene.faces[row], side, rng)

    def patches(rng: Random, pixels: int = _PIXELS[device]) -> Batch:
        side = rng.choice(_SIDES)
        return tuple(map(np.stack, zip(*(patch(side, rng) for _ in range(pixels // side**2)), strict=True)))

    examples, network = [patches(Random(seed), _PIXELS["cpu"])[0] for seed in range(24)], Spotter()
    fit("spotter", network, patches, _loss, work, minutes)
    return quantise(to_onnx(network, "image", examples[0][:1], {0: "n", 1: "height", 2: "width"}), examples)
