"""The spotter's view of an image: coarse, but with the body and the scene around each face."""

import math
from collections.abc import Sequence

import numpy as np

from lrface.runtime import Session
from lrface.vision.face import Face
from lrface.vision.scanning import Level, Scanner

_TILE, _TILE_OVERLAP = 640, 48
_LEAST_LOGIT, _MOST_PEAKS = -6.0, 4000
_EVEN_LOGIT = -0.7
# These sizes are at the first level that is scanned.
_CLEAR_PX = 10
_WEIGHT_BY_PX = (7, 15, 30), (0, 0.8, 1.6)
_REACH, _LEAST_REACH_PX, _SIZE_RATIO = 0.4, 6, 2  # of a peak that stands for a face


class Spots:
    """The image is scanned at half its size or less, and at each quarter of that."""

    def __init__(self, spotter: Session, levels: Sequence[Level], smallest_px: float) -> None:
        first, scanner = max(1, int(math.log2(smallest_px / _CLEAR_PX))), Scanner(spotter, _TILE, _TILE_OVERLAP)
        peaks = (peak for level in levels[first::2] for peak in scanner.peaks(level, _LEAST_LOGIT))
        self.peaks = sorted(peaks, key=lambda peak: -peak.logit)[:_MOST_PEAKS]
        logits, self._centres, sizes = np.array(self.peaks, complex).reshape(-1, 3).T
        self._logits, self._sizes, self._scale = logits.real, sizes.real, 2**first

    def evidence(self, face: Face) -> float:
        """What the best peak on a face adds to its logit."""
        size = face.size_px
        near = np.abs(self._centres - face.centre) < max(_LEAST_REACH_PX, _REACH * size)
        alike = (self._sizes < _SIZE_RATIO * size) & (size < _SIZE_RATIO * self._sizes)
        logit = self._logits.max(where=near & alike, initial=_LEAST_LOGIT)
        return float(np.interp(size / self._scale, *_WEIGHT_BY_PX) * (logit - _EVEN_LOGIT))
