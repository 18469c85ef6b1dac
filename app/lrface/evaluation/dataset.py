"""Photos of people, aligned and held in memory as face crops."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from lrface.dataset_files import Entry
from lrface.errors import LrfaceError
from lrface.recognition.portraits import SMALLEST_ENROLLED_PX, portrait
from lrface.vision import stored
from lrface.vision.decode import Picture, Upload
from lrface.vision.detector import Detector
from lrface.vision.face import Face


class Sample(NamedTuple):
    person: str  # empty when unlabelled
    face: Face
    stem: str = ""  # a small face and a large one with the same stem are a pair
    jpeg_quality: int | None = None


@dataclass
class Dataset:
    large: list[Sample] = field(default_factory=list)
    small: list[Sample] = field(default_factory=list)  # as cameras really caught them
    skipped: Counter[str] = field(default_factory=Counter)

    @property
    def people(self) -> list[str]:
        """Those with a large face."""
        return sorted({sample.person for sample in self.large} - {""})

    def of(self, people: Collection[str]) -> Dataset:
        chosen = set(people)
        return Dataset([s for s in self.large if s.person in chosen], [s for s in self.small if s.person in chosen])

    def without(self, people: Collection[str]) -> Dataset:
        return self.of({sample.person for sample in self.large + self.small} - set(people))

    def add(self, sample: Sample, small: bool = False) -> None:
        if small or sample.face.size_px < SMALLEST_ENROLLED_PX - 0.5:
            self.small.append(sample._replace(face=stored.cut_out(sample.face)))
        else:
            self.large.append(sample._replace(face=stored.compact(sample.face)))


def by_person(samples: Iterable[Sample]) -> dict[str, list[Sample]]:
    grouped = defaultdict(list)
    for sample in samples:
        grouped[sample.person].append(sample)
    return dict(grouped)


def read(
    entries: Sequence[Entry], detector: Detector, aligned: bool, progress: Callable[[float], None] = lambda _: None
) -> Dataset:
    """Files that show no usable face are counted by cause, and left out."""
    dataset = Dataset()
    for number, entry in enumerate(entries):
        progress(number / len(entries))
        try:
            picture = Picture(Upload(entry.path.name, entry.read()))
            quality = picture.jpeg_quality
            face = portrait(picture, detector, aligned).face
        except LrfaceError as error:
            dataset.skipped[error.code] += 1
        else:
            dataset.add(Sample(entry.person, face, entry.path.stem, quality), entry.small)
    return dataset
