"""The training photos, and who is kept out of training."""

import csv
import zlib
from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

import numpy as np
from PIL import Image

from lrface.arrays import Array, Pixels
from lrface.vision.face import Face

SAME_PERSON = 0.5  # EdgeFace's cosine


def read(path: Path) -> Pixels:
    return np.asarray(Image.open(path).convert("RGB"))


@dataclass(frozen=True)
class Label:
    person: str
    score: float
    points: Array


@dataclass
class Photo:
    path: Path
    labels: list[Label]

    @cached_property
    def pixels(self) -> Pixels:
        return read(self.path)

    @property
    def named(self) -> Label:
        return next(label for label in self.labels if label.person)

    @property
    def face(self) -> Face:
        return Face.from_points(self.pixels, self.named.points)


def _labels(table: Path) -> dict[Path, list[Label]]:
    labels = defaultdict(list)
    with table.open(newline="") as file:
        for row in csv.DictReader(file):
            points = np.array([complex(float(row[f"x{i}"]), float(row[f"y{i}"])) for i in range(1, 6)])
            labels[table.parent / row["path"]].append(Label(row.get("person", ""), float(row["score"]), points))
    return labels


def lot(name: str) -> float:
    return zlib.crc32(name.encode()) / 2**32


@cache
def people(data: Path) -> tuple[list[Photo], list[Photo]]:
    """LFW's training photos, split by person into those trained on and those kept for calibration."""
    labelled = _labels(data / "lfw/train.csv")
    photos = [Photo(path, labels) for path, labels in labelled.items() if any(label.person for label in labels)]
    counts = Counter(photo.named.person for photo in photos)
    # Calibration needs people with a second photo; those with many are worth more to training.
    kept = {name for name, count in counts.items() if lot(name) < (0.1 if count == 1 else 0.25 * (count <= 6))}
    return [p for p in photos if p.named.person not in kept], [p for p in photos if p.named.person in kept]


@cache
def scenes(data: Path) -> tuple[list[Photo], list[Photo]]:
    """Everyday photos, split into those trained on and a fifth kept for scoring."""
    labelled = _labels(data / "scenes/faces.csv")
    photos = [Photo(path, labelled.get(path, [])) for path in sorted((data / "scenes/images").glob("*.jpg"))]
    return [p for p in photos if lot(p.path.name) >= 0.2], [p for p in photos if lot(p.path.name) < 0.2]
