"""The neural coupled mapping, as it is served."""

from collections.abc import Sequence

import numpy as np

from lrface.arrays import Array
from lrface.imaging.face import Face
from lrface.recognition.mapping import Probes, unit
from lrface.runtime import open_session

INPUT = 56
DIMENSION = 128
_BATCH = 16
_GOOD_QUALITY = 0.55
_LOOKALIKES, _LOOKALIKE_WEIGHT = 10, 1.4


class NetworkMapping:
    """A probe takes one pass of the network. An enrolled photo can afford its mirror image too."""

    parts = (DIMENSION,)

    def __init__(self, graph: bytes, cohort: Array) -> None:
        """`cohort` holds the vectors of many made-up faces, spread as real ones are."""
        self.graph = graph
        self.cohort = cohort
        self._session = open_session(graph)

    def embed(self, crops: Array) -> Probes:
        batches = [crops[start : start + _BATCH] for start in range(0, len(crops), _BATCH)]
        output = np.concatenate([self._session.run(None, {"crops": batch})[0] for batch in batches])
        return Probes(unit(output[:, :DIMENSION]), 0.5 + 0.5 * np.tanh(output[:, DIMENSION] / 2))

    def probe(self, faces: Sequence[Face]) -> Probes:
        return self.embed(np.array([face.crop(INPUT) for face in faces]))

    def commonness(self, vectors: Array) -> Array:
        cosines = vectors @ self.cohort.T
        cosines.partition(-_LOOKALIKES, axis=1)
        return np.asarray(cosines[:, -_LOOKALIKES:].sum(axis=1) * (_LOOKALIKE_WEIGHT / _LOOKALIKES))

    def gallery(self, faces: Sequence[Face]) -> Array:
        crops = np.array([face.crop(INPUT) for face in faces])
        plain, mirrored = self.embed(crops), self.embed(np.ascontiguousarray(crops[:, :, ::-1]))
        # A poor photo resembles every poor probe, so it gets a short vector, which attracts nobody.
        trust = np.minimum(1, (plain.quality + mirrored.quality) / 2 / _GOOD_QUALITY)
        return np.asarray(unit(plain.vectors + mirrored.vectors) * trust[:, None], np.float32)
