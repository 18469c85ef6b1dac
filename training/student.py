"""Train the embedding network from random weights on the lessons."""

import cmath
import math
import time
from collections.abc import Iterator
from pathlib import Path
from random import Random

import numpy as np
import torch
from torch import nn

from lrface.arrays import Array, Pixels
from lrface.deep.blends import MARGIN
from lrface.deep.distil import BATCH, Batch, distil, pooled
from lrface.deep.student import MIDDLE_WIDTH, Student
from lrface.deep.views import view
from lrface.imaging.face import SIDE, Face
from training import photos
from training.lessons import SHARD

_RATE = 5e-3
_REAL, _NOT_FACES = 6, 2
_CHECKPOINT_STEPS = 250
_WHITENING = 0.5


class Course:
    def __init__(self, data: Path, folder: Path) -> None:
        self.folder = folder
        self.rng = Random(0)
        self.scenes = [scene.pixels for scene in photos.scenes(data)[0] if not scene.labels]
        sample = _unit(np.load(folder / "0.targets.npy"))
        self.mean = sample.mean(axis=0)
        variances, axes = np.linalg.eigh(np.cov(sample.T))
        self.whitening = (axes * (variances + 0.1 * variances.mean()) ** (-_WHITENING / 2)).astype(np.float32)
        hints = np.load(folder / "0.hints.npy")[:2000].astype(np.float32)
        self.hint_mean, self.hint_scale = hints.mean(axis=0), (hints - hints.mean(axis=0)).std()
        crops, hints, targets = self._shard("real")
        self.real = crops, hints, pooled(targets, np.load(folder / "real.people.npy"))
        self.shards: dict[str, tuple[Array, Array, Array]] = {}
        self.take_new_shards()

    def _shard(self, name: str) -> tuple[Array, Array, Array]:
        crops, hints, targets = (
            np.load(self.folder / f"{name}.{kind}.npy", "r") for kind in ("crops", "hints", "targets")
        )
        return np.asarray(crops), np.asarray(hints), _unit((_unit(np.array(targets)) - self.mean) @ self.whitening)

    def take_new_shards(self) -> None:
        """Labelling may still be going on in another process."""
        for path in sorted(self.folder.glob("[0-9]*.targets.npy")):
            name = path.name.split(".")[0]
            if name not in self.shards and time.time() - path.stat().st_mtime > 1:
                self.shards[name] = self._shard(name)

    def _not_a_face(self) -> Pixels:
        pixels = self.rng.choice(self.scenes)
        centre = complex(self.rng.uniform(40, 260), self.rng.uniform(40, 260))
        zoom = cmath.rect(math.exp(self.rng.uniform(2.5, 5.6)) / SIDE, self.rng.uniform(0, 2 * math.pi))
        return Face.around(pixels, centre, zoom).crop(64, MARGIN)

    def batch(self, progress: float) -> Batch:
        shards = self.rng.choices(list(self.shards.values()), k=BATCH - _REAL - _NOT_FACES)
        picks = [(shard, self.rng.randrange(SHARD)) for shard in shards]
        picks += [(self.real, self.rng.randrange(len(self.real[0]))) for _ in range(_REAL)]
        crops, hints, targets = ([shard[kind][row] for shard, row in picks] for kind in range(3))
        crops += [self._not_a_face() for _ in range(_NOT_FACES)]
        views = np.stack([view(Face.from_crop(crop, MARGIN), self.rng) for crop in crops])
        scaled = (torch.tensor(np.stack(hints)).float().numpy() - self.hint_mean) / self.hint_scale
        return Batch(views, np.stack(targets), progress, scaled)


def _unit(vectors: Array) -> Array:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))


def train(data: Path, work: Path, minutes: float) -> None:
    """Train for a set time, leaving the weights in student.pt as it goes."""
    torch.manual_seed(0)
    course, student = Course(data, work / "lessons"), Student()
    # The teacher crops its input to 96 px wide, so its cells lie half way between the student's.
    hinter = nn.Conv2d(MIDDLE_WIDTH, len(course.hint_mean), (1, 2))

    def batches() -> Iterator[Batch]:
        start, step = time.monotonic(), 0
        while (progress := (time.monotonic() - start) / 60 / minutes) < 1:
            yield course.batch(progress)
            step += 1
            if step % _CHECKPOINT_STEPS == 0:
                torch.save(student.state_dict(), work / "student.pt")
                print(f"{progress:.1%}, {step * BATCH} faces seen, {len(course.shards)} shards", flush=True)
                course.take_new_shards()

    distil(student, batches(), np.concatenate([targets for _, _, targets in course.shards.values()]), _RATE, hinter)
    torch.save(student.state_dict(), work / "student.pt")
