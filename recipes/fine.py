"""Teach the fine network by EdgeFace's answer, and by its maps at six depths.

The maps are some 40,000 numbers a face where the answer is 192, which is what lets one CPU core do it.
"""

from collections.abc import Iterator
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.utils.data import DataLoader, IterableDataset

from lrface.training.neural.distil import NEGATIVES, losses
from lrface.training.neural.optimiser import Optimiser, best_device, fast_precision
from lrface.training.neural.views import Sizes, views
from recipes.face_sets import FaceSets
from recipes.fine_network import Fine
from recipes.sampler import Sampler
from recipes.schedule import Schedule, save_trainable

_RATE = 6e-3
_MICRO_BATCH = {"cpu": 32, "cuda": 512}  # on a CPU, what stays in the cache
_MICRO_BATCHES, _FRESH_SHARE = 2, 3 / 8
_KEPT, _FIRST = 24_000, 1024  # lessons
_SIZES = Sizes(sharp_share=0.5, least_px=17, usual_px=24, most_px=56)  # smaller faces go to the light network
_EARLY_HINTS = 2
_STEADY_FROM = 0.8  # of the time. After it, the noise of small batches' statistics costs more than they give
_BEST_COSINE = 0.85

Lessons = list[Tensor]  # crops, targets, and the hints of each depth


class _Whitener:
    """Takes away what all faces' maps share, and half evens out the rest, of which a few channels hold most."""

    def __init__(self, maps: Tensor) -> None:
        self._mean = maps.mean(dim=0)
        cells = (maps - self._mean).flatten(0, 2)
        variances, axes = torch.linalg.eigh(cells.T @ cells / len(cells))
        matrix = axes * (variances + variances.median() / 10) ** -0.25 @ axes.T
        self._matrix: Tensor = matrix / (cells @ matrix).std()

    def __call__(self, maps: Tensor) -> Tensor:
        return ((maps - self._mean) @ self._matrix).half()


class _FreshLessons(IterableDataset[Lessons]):
    """The teacher sees the same view as the network. Most of what the original would add to a hint is noise to it."""

    def __init__(self, sampler: Sampler, count: int) -> None:
        self._sampler, self._count = sampler, count
        hints = sampler.teacher.at_every_depth(views(sampler.drawn(_FIRST // 2)[0], sizes=_SIZES).crops)[1]
        self._whiteners = list(map(_Whitener, hints))

    def __iter__(self) -> Iterator[Lessons]:
        while True:
            faces, known, is_face = self._sampler.drawn(self._count)
            crops = views(faces, sizes=_SIZES).crops
            answers, hints = self._sampler.teacher.at_every_depth(crops)
            answers[: len(known)] += known
            targets = self._sampler.in_own_space(answers) * is_face[:, None]
            yield [crops, targets, *(whiten(maps) for whiten, maps in zip(self._whiteners, hints, strict=True))]


class _Replay:
    """The latest lessons. Each is learned from a few times, since making one costs nearly as much."""

    def __init__(self) -> None:
        self._columns: Lessons = []
        self._added = 0

    def __len__(self) -> int:
        return min(self._added, _KEPT)

    def add(self, lessons: Lessons) -> None:
        self._columns = self._columns or [each.new_empty(_KEPT, *each.shape[1:]) for each in lessons]
        rows = (self._added + torch.arange(len(lessons[0]))) % _KEPT
        for column, each in zip(self._columns, lessons, strict=True):
            column[rows] = each
        self._added += len(rows)

    def draw(self, count: int) -> Lessons:
        rows = torch.randint(len(self), (count,))
        return [column[rows] for column in self._columns]

    def targets(self) -> Tensor:
        return self._columns[1][: min(len(self), NEGATIVES)]


def _losses(network: Fine, lessons: Lessons, negatives: Tensor) -> Tensor:
    """Of each hint, and last of the answer."""
    crops, targets, *hints = lessons
    with fast_precision(crops.device):
        depths, output = network.depths(crops)
        guesses = [hinter(maps.permute(0, 2, 3, 1)) for hinter, maps in zip(network.hinters, depths, strict=True)]
    errors = [functional.mse_loss(guess.float(), hint.float()) for guess, hint in zip(guesses, hints, strict=True)]
    return torch.stack([*errors, losses(output, targets, negatives, _BEST_COSINE).mean()])


def train(data: Path, sets: FaceSets, checkpoint: bytes, work: Path, minutes: float) -> None:
    device, network = best_device(), Fine.shipped()
    schedule, count = Schedule(network.to(device), work / "fine.pt", minutes), _MICRO_BATCH[device.type]
    sampler = Sampler(data, sets, checkpoint, schedule.steps, device)
    fresh = _FreshLessons(sampler, round(count * _MICRO_BATCHES * _FRESH_SHARE))
    # On a CPU, another core makes the lessons.
    supply = iter(DataLoader(fresh, None, num_workers=1, prefetch_factor=16) if device.type == "cpu" else fresh)
    layers = (each for each in network.modules() if isinstance(each, nn.Conv2d | nn.Linear))
    optimiser = Optimiser(network, _RATE, kernels=[each.weight for each in layers if each.weight.shape[1] > 3])
    norms, replay = [each for each in network.modules() if isinstance(each, nn.BatchNorm2d)], _Replay()
    while len(replay) < _FIRST:
        replay.add(next(supply))
    for progress in schedule:
        replay.add(next(supply))
        for norm in norms:
            norm.train(progress < _STEADY_FROM)
        # The answer's gradient is far noisier than the hints', and at an equal weight it drowns them.
        early_weight, answer_weight = 1 - 0.8 * progress, 0.1 + progress**3
        for _ in range(_MICRO_BATCHES):
            loss = _losses(network, replay.draw(count), replay.targets())
            early, late = loss[:_EARLY_HINTS].sum(), loss[_EARLY_HINTS:-1].sum()
            (early_weight * early + late + answer_weight * loss[-1]).backward()
            schedule.note(hints=loss[:-1], answer=loss[-1])
        optimiser.update(progress)
    save_trainable(network, work / "fine.safetensors")
