"""The neural coupled mapping, as it is served."""

from collections.abc import Sequence
from random import Random
from typing import NamedTuple

import numpy as np

from lrface.arrays import Array, Pixels
from lrface.imaging.camera import shrink
from lrface.imaging.face import Face
from lrface.imaging.site_camera import SiteCamera
from lrface.recognition.mapping import Probes, unit
from lrface.runtime import open_session

INPUT = 56
DIMENSION = 128
_BATCH = 16
_FILMED_PAIRS = 6
_GOOD_QUALITY = 0.55
_LOOKALIKES, _LOOKALIKE_WEIGHT = 10, 1.4


class _View(NamedTuple):
    size_px: int = INPUT
    margin: float = 0.0
    mirrored: bool = False
    weight: float = 1.0

    def of(self, face: Face) -> Pixels:
        crop = face.crop(INPUT, self.margin)
        if self.size_px < INPUT:
            crop = Face.from_crop(shrink(crop, self.size_px, self.size_px)).crop(INPUT)
        return crop[:, ::-1] if self.mirrored else crop


_ONE_VIEW = (_View(),)
_TWO_VIEWS = (_View(), _View(mirrored=True))
# Shrunken copies show the network a large face as it will see the small ones that it must match.
_ALL_VIEWS = (
    _View(INPUT, 0.02, False, 2),
    _View(INPUT, -0.02, True, 2),
    _View(26, -0.015),
    _View(20, 0.015, True),
    _View(16, 0.01),
    _View(13, -0.01, True),
)
_TWO_VIEWS_FROM_PX, _ALL_VIEWS_FROM_PX = 19, 40


class NetworkMapping:
    """A vector is the mean of a face's views. The smallest probes get one, and enrolled photos six."""

    parts = (DIMENSION,)

    def __init__(self, graph: bytes, cohort: Array, camera: SiteCamera | None = None) -> None:
        """`cohort` holds the vectors of many made-up faces, spread as real ones are."""
        self.graph = graph
        self.cohort = cohort
        self.camera = camera
        self._session = open_session(graph)

    def glance(self, faces: Sequence[Face]) -> Probes:
        """One pass a face, whatever its size."""
        return self._run([face.crop(INPUT) for face in faces])

    def probe(self, faces: Sequence[Face]) -> Probes:
        plans = [_views_for(face.size_px) for face in faces]
        return self.glance(faces) if all(plan is _ONE_VIEW for plan in plans) else self._average(faces, plans)

    def gallery(self, faces: Sequence[Face]) -> Array:
        vectors, quality = self._average(faces, [_ALL_VIEWS] * len(faces))
        if self.camera:
            vectors = unit(vectors + np.array([self._filmed(face, self.camera) for face in faces]))
        # A poor photo resembles every poor probe, so it gets a short vector, which attracts nobody.
        return np.asarray(vectors * np.minimum(1, quality / _GOOD_QUALITY)[:, None], np.float32)

    def commonness(self, vectors: Array) -> Array:
        cosines = vectors @ self.cohort.T
        cosines.partition(-_LOOKALIKES, axis=1)
        return np.asarray(cosines[:, -_LOOKALIKES:].sum(axis=1) * (_LOOKALIKE_WEIGHT / _LOOKALIKES))

    def _filmed(self, face: Face, camera: SiteCamera) -> Array:
        """The face as the site's own cameras would show it. The same crop always gives the same vector."""
        small = Face.from_crop(face.crop(64, 1 / 14), 1 / 14)
        rng = Random(small.pixels.tobytes())
        frames = [camera.film(side, rng) for side in (small, small.mirrored()) for _ in range(_FILMED_PAIRS)]
        return unit(self.glance(frames).vectors.sum(axis=0))

    def _average(self, faces: Sequence[Face], plans: Sequence[Sequence[_View]]) -> Probes:
        each = self._run([view.of(face) for face, plan in zip(faces, plans, strict=True) for view in plan])
        weights = np.array([view.weight for plan in plans for view in plan], np.float32)
        starts = np.cumsum([0, *map(len, plans)])[:-1]
        return Probes(unit(np.add.reduceat(each.vectors * weights[:, None], starts)), each.quality[starts])

    def _run(self, crops: Sequence[Pixels]) -> Probes:
        batches = (np.array(crops[start : start + _BATCH]) for start in range(0, len(crops), _BATCH))
        output = np.concatenate([self._session.run(None, {"crops": batch})[0] for batch in batches])
        return Probes(unit(output[:, :DIMENSION]), 0.5 + 0.5 * np.tanh(output[:, DIMENSION] / 2))


def _views_for(size_px: float) -> Sequence[_View]:
    return _ONE_VIEW if size_px < _TWO_VIEWS_FROM_PX else _TWO_VIEWS if size_px < _ALL_VIEWS_FROM_PX else _ALL_VIEWS
