"""From observations to verdicts."""

from collections.abc import Mapping, Sequence
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from lrface.arrays import Array
from lrface.recognition.gallery import FixedGallery, Gallery
from lrface.recognition.mapping import Probes, fused
from lrface.recognition.recogniser import Recogniser, Verdict, one_face_a_name
from lrface.services.observing import Observation, as_probes

_NEAREST = 32


def fuse(recogniser: Recogniser, frames: Probes) -> Probes:
    return fused(frames, recogniser.mapping.parts, recogniser.calibration.frame_weight_power)[0]


class Judge(NamedTuple):
    """One collection's people, calibration and stranger rate."""

    recogniser: Recogniser
    gallery: Gallery
    stranger_rate: float
    rejected: Mapping[str, Sequence[Array]] = {}  # by name, the gallery vectors of faces that are not that person

    def against(self, photos: Array, name: str | None = None) -> Judge:
        """With one person in the place of the collection's. `photos` are their gallery vectors.

        Given the name of somebody enrolled, the faces that were rejected for them still count.
        """
        return self._replace(gallery=FixedGallery.of({name or "": photos}, self.recogniser.mapping.parts))

    def each(self, probes: Probes, top_k: int = 1) -> list[Verdict]:
        decided = self.recogniser.decide(probes, self.gallery, self.stranger_rate, top_k)
        return [self._unless_rejected(verdict, probes, slice(row, row + 1)) for row, verdict in enumerate(decided)]

    def images(self, per_image: Sequence[Sequence[Observation]], top_k: int = 1) -> list[list[Verdict]]:
        """A verdict on each face. Within an image, a name goes to one face."""
        verdicts = iter(self.each(as_probes(list(chain(*per_image))), top_k))
        return [one_face_a_name(list(islice(verdicts, len(seen)))) for seen in per_image]

    def frames(self, observations: Sequence[Observation], top_k: int = 1) -> Verdict:
        """One verdict on several frames of one person."""
        probes = as_probes(observations)
        verdict = self.recogniser.decide_together(probes, self.gallery, self.stranger_rate, top_k)
        return self._unless_rejected(verdict, probes, slice(None))

    def _unless_rejected(self, verdict: Verdict, probes: Probes, rows: slice) -> Verdict:
        """A face that is more like one rejected for a person than like that person does not get their name."""
        if not verdict.name or not (rejected := self.rejected.get(verdict.name)):
            return verdict
        (vector,) = fuse(self.recogniser, probes.take(rows)).vectors
        nearest = self.gallery.search(vector[None], _NEAREST)
        likeness = -1.0
        for name, person, cosine in zip(nearest.names[0], nearest.ids[0].tolist(), nearest.cosines[0], strict=True):
            if name == verdict.name:
                photos = nearest.several_photos.get(person)
                likeness = cosine if photos is None else max(cosine, (photos @ vector).max())
        return verdict._replace(reason="rejected") if (np.array(rejected) @ vector).max() > likeness else verdict
