"""Who is enrolled, who is looked for and who is a stranger."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from random import Random

from lrface.evaluation.dataset import Dataset, Sample, by_person
from lrface.vision import camera


@dataclass(frozen=True)
class Protocol:
    gallery: list[Sample]
    probes: list[Sample]
    strangers: list[Sample] = field(default_factory=list)

    def shrunken(self, size: int) -> Protocol:
        """With clean, aligned probes of that size: the setting of the research literature."""

        def shrink(samples: list[Sample]) -> list[Sample]:
            return [sample._replace(face=camera.shrunken(sample.face, size)) for sample in samples]

        return Protocol(self.gallery, shrink(self.probes), shrink(self.strangers))


def shuffled(people: Sequence[str], seed: int = 0) -> list[str]:
    return Random(seed).sample(people, len(people))


def open_set(dataset: Dataset, real_small: bool = False, stranger_share: float = 0.3) -> Protocol:
    """Enrol each person's first photo and probe with the rest, or with their real small faces.

    Those with nothing to probe with are the first to be strangers.
    """
    photos = by_person(dataset.large)
    others = by_person(dataset.small) if real_small else {person: samples[1:] for person, samples in photos.items()}
    people = sorted(shuffled(dataset.people), key=lambda person: bool(others.get(person)) != real_small)
    strangers = people[: int(len(people) * stranger_share)]
    known = people[len(strangers) :]
    return Protocol(
        [photos[person][0] for person in known],
        [sample for person in known for sample in others.get(person, [])],
        [sample for person in strangers for sample in (others if real_small else photos).get(person, [])],
    )


def closed_set(dataset: Dataset, enrolled: int | None = None, seed: int | None = None) -> Protocol:
    """The first `enrolled` photos of each person, or half of them, against the rest. A seed shuffles them first."""
    gallery, probes = [], []
    rng = Random(seed)
    for person, samples in by_person(dataset.large).items():
        if person:
            ordered = samples if seed is None else rng.sample(samples, len(samples))
            count = enrolled or (len(samples) + 1) // 2
            gallery += ordered[:count]
            probes += ordered[count:]
    return Protocol(gallery, probes)
