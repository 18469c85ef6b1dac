"""The faces of every training set: aligned, labelled by EdgeFace, and split into training and calibration."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

import cv2
import numpy as np

from lrface.arrays import Array, Pixels, batches
from lrface.evaluation.table import read_table
from lrface.recognition.backbone import Backbone
from lrface.recognition.mapping import unit
from lrface.recognition.portraits import sharpness
from lrface.training.neural.blends import MARGIN, SIZE
from lrface.vision.face import SIDE, Face
from lrface.vision.yunet import YuNet
from recipes import crowds, photos

# Of all that training draws.
SHARES = {"lfw": 0.14, "cfp-frontal": 0.06, "cfp-profile": 0.03, "fairface": 0.44, "utk": 0.27, "wider": 0.06}
LEAST_YUNET_SCORE = 0.6
CROPS, LABELS = "crops.u8", "labels.npz"
_CFP_HELD_OUT, _FAIRFACE_HELD_OUT = 0.15, 0.1
_LEAST_WIDER_PX = 60
_LOOK_PX, _PADDING_PX = 96, 16
_BLURRED, _SHARP = 0.12, 0.24
_PULL_TO_PERSON, _PROFILE_PULL_TO_PERSON = 1.5, 3


class _Found(NamedTuple):
    source: str  # a key of SHARES, "lfw-cal" for LFW's calibration people, or "dev" for those who are scored
    person: str  # empty where the set names nobody
    pixels: Pixels
    points: Array | None


def _landmarks(yunet: YuNet, pixels: Pixels) -> Array | None:
    """Of the face that fills a tight crop."""
    zoom = _LOOK_PX / max(pixels.shape[:2])
    small = cv2.resize(pixels, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
    padded = np.pad(small, [(_PADDING_PX,) * 2] * 2 + [(0, 0)])
    middle = complex(padded.shape[1], padded.shape[0]) / 2
    for found in yunet.find(padded):
        if abs(found.face.centre - middle) < _LOOK_PX / 3 and found.face.size_px > _LOOK_PX / 2.5:
            return np.asarray((found.points - _PADDING_PX * (1 + 1j)) / zoom)
    return None


def _wider(folder: Path, yunet: YuNet) -> Iterator[_Found]:
    """The large, sharp faces that are not mostly hidden."""
    for photo in crowds.boxes(folder):
        if (usable := (photo.heights >= _LEAST_WIDER_PX) & (photo.blur == 0) & (photo.occlusion < 2)).any():
            pixels = photos.read(photo.path)
            for centre, height in zip(photo.centres[usable], photo.heights[usable], strict=True):
                yield _Found("wider", "", pixels, crowds.landmarks(yunet, Face.around(pixels, centre, height / SIDE)))


def _faces(data: Path, sets: Path, yunet: YuNet) -> Iterator[_Found]:
    for source, chosen in zip(("lfw", "lfw-cal"), photos.people(data), strict=True):
        yield from (_Found(source, each.named.person, photos.read(each.path), each.named.points) for each in chosen)
    for row in read_table(data / "lfw/dev.csv"):
        if row.role != "probe":
            yield _Found("dev", row.person, photos.read(row.path), row.points)
    yield from _wider(sets / "wider", yunet)
    crops = [(source, "", path) for source in ("fairface", "utk") for path in sorted((sets / source).glob("*.jpg"))]
    names = (sets / "cfp/list_name.txt").read_text(errors="replace").splitlines()
    for path in sorted((sets / "cfp/Images").rglob("*.jpg")):
        crops.append((f"cfp-{path.parent.name}", names[int(path.parts[-3]) - 1].strip().replace(" ", "_"), path))
    for source, person, path in crops:
        yield _Found(source, person, pixels := photos.read(path), _landmarks(yunet, pixels))


def label(data: Path, sets: Path, yunet: YuNet, teacher: Backbone, work: Path) -> None:
    rows = []
    with (work / CROPS).open("wb") as file:
        for source, person, pixels, points in _faces(data, sets, yunet):
            if points is not None:
                face = Face.from_points(pixels, points)
                file.write(face.crop(SIZE, MARGIN).tobytes())
                in_crop = (points - face.origin) / face.across
                rows.append((source, person, in_crop, sharpness(face), teacher.embed([face])[0]))
    np.savez(work / LABELS, *map(np.array, zip(*rows, strict=True)))


@dataclass(frozen=True)
class FaceSets:
    """A row a face."""

    crops: Array  # with the margin that blends have
    source: Array
    person: Array
    points: Array  # in the standard crop
    sharpness: Array
    vectors: Array  # EdgeFace's

    @classmethod
    def open(cls, work: Path) -> Self:
        crops = np.memmap(work / CROPS, np.uint8, "c").reshape(-1, SIZE, SIZE, 3)
        source, person, points, sharp, vectors = np.load(work / LABELS).values()
        return cls(crops, source, person, points, sharp, vectors.astype(np.float32))

    def face(self, row: int) -> Face:
        return Face.from_crop(np.array(self.crops[row]), MARGIN)

    def split(self) -> tuple[Array, Array]:
        """Marks the faces for training and for calibration. Whoever is scored, by name or by face, is in neither."""
        if not (self.source == "dev").any():  # a pack, which holds only faces for training
            return (everyone := np.ones(len(self.source), bool)), ~everyone
        anonymous, cfp = self.person == "", np.char.startswith(self.source, "cfp")
        scored = (self.source == "dev") | ((anonymous | cfp) & self._in_set("dev"))
        in_calibration = self._in_set("lfw-cal")
        drawn = np.array([photos.lot(person) < _CFP_HELD_OUT for person in self.person]) & ~self._in_set("lfw", cfp)
        lots = np.random.default_rng(0).random(len(self.source))
        held_out = (cfp & (in_calibration | drawn)) | ((self.source == "fairface") & (lots < _FAIRFACE_HELD_OUT))
        calibration = ~scored & (held_out | (self.source == "lfw-cal"))
        return ~scored & ~calibration & ~(anonymous & in_calibration), calibration

    def odds(self, training: Array) -> Array:
        """The chance that each face is drawn: less for blurred ones, and for those of much-photographed people."""
        counts = Counter(self.person[training & (self.person != "")].tolist())
        odds = training * np.clip((self.sharpness - _BLURRED) / (_SHARP - _BLURRED), 0.1, 1)
        odds /= np.sqrt([counts.get(person, 1) for person in self.person])
        for source, share in SHARES.items():
            rows = self.source == source
            odds[rows] *= share / max(odds[rows].sum(), 1e-9)
        return np.asarray(odds / odds.sum())

    def sampled_rows(self, count: int) -> Array:
        """Training faces, each once at most."""
        odds = self.odds(self.split()[0])
        return np.random.default_rng(0).choice(
            len(odds), min(count, int(np.count_nonzero(odds))), replace=False, p=odds
        )

    def targets(self) -> Array:
        """Each photo's vector, drawn towards its person's frontal ones."""
        pull = np.where(self.source == "cfp-profile", _PROFILE_PULL_TO_PERSON, _PULL_TO_PERSON)
        return unit(self.vectors + pull[:, None] * self._people())

    def _people(self) -> Array:
        """For each face its person's mean frontal vector, or its own where it has no name."""
        labels = np.unique(self.person, return_inverse=True)[1]
        sums = np.zeros((labels.max() + 1, self.vectors.shape[1]), np.float32)
        np.add.at(sums, labels, self.vectors * (self.source != "cfp-profile")[:, None])
        return np.where((self.person == "")[:, None], self.vectors, unit(sums)[labels])

    def _in_set(self, source: str, among: Array | None = None) -> Array:
        """Marks the faces whose person is in that set too, under that name or another."""
        theirs = self.source == source
        found, people = np.isin(self.person, self.person[theirs]), self._people()
        for rows in batches(np.arange(len(found)) if among is None else np.flatnonzero(among), 4096):
            found[rows] |= (people[rows] @ self.vectors[theirs].T).max(axis=1, initial=-1) > photos.SAME_PERSON
        return found
