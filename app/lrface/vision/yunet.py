"""Any detector with YuNet's outputs, used beside lrface's own."""

import cv2
import numpy as np

from lrface.arrays import Pixels
from lrface.runtime import Session
from lrface.vision.detector import CascadeDetector, DetectedFace, distinct
from lrface.vision.face import Face
from lrface.vision.scanning import SMALLEST_PX

_STRIDES = (8, 16, 32)
_OUTPUTS = [f"{kind}_{stride}" for stride in _STRIDES for kind in ("cls", "obj", "kps")]
_MAX_CANDIDATES = 2000
_LONGEST_SIDES = (1920, 480)  # it knows faces up to about 300 px, so large images are also seen small
_USEFUL_FROM_PX = 60  # an image's longer side


class YuNet:
    def __init__(self, session: Session, least_score: float = 0.8) -> None:
        self._least_score = least_score
        self._session = session
        self._input = session.get_inputs()[0].name

    def find(self, pixels: Pixels, smallest_px: float = SMALLEST_PX) -> list[DetectedFace]:
        scales = {min(1, SMALLEST_PX * 2 / smallest_px, side / max(pixels.shape)) for side in _LONGEST_SIDES}
        found = sorted(
            (each for scale in scales for each in self._at(pixels, scale)), key=lambda each: -each.confidence
        )
        return sorted(distinct(found[:_MAX_CANDIDATES]), key=lambda each: -each.face.size_px)

    def _at(self, pixels: Pixels, scale: float) -> list[DetectedFace]:
        height, width = (max(1, round(length * scale)) for length in pixels.shape[:2])
        image = np.zeros((1, 3, -(-height // 32) * 32, -(-width // 32) * 32), np.float32)
        resized = cv2.resize(pixels, (width, height), interpolation=cv2.INTER_AREA)
        image[0, :, :height, :width] = resized.transpose(2, 0, 1)[::-1]
        outputs = self._session.run(_OUTPUTS, {self._input: image})
        found = []
        for stride, classes, objects, offsets in zip(_STRIDES, outputs[::3], outputs[1::3], outputs[2::3], strict=True):
            scores = np.sqrt(classes.ravel().clip(0, 1) * objects.ravel().clip(0, 1))
            for cell in np.flatnonzero(scores > self._least_score)[:_MAX_CANDIDATES].tolist():
                row, column = divmod(cell, image.shape[3] // stride)
                points = (offsets[0, cell].view(np.complex64) + complex(column, row)) * stride / scale
                face = Face.from_points(pixels, points)
                if face.size_px >= SMALLEST_PX:
                    found.append(DetectedFace(face, points, float(scores[cell])))
        return found


class CombinedDetector:
    """YuNet adds crowds and profiles. Where both see a face, the detector's landmarks suit the networks better."""

    def __init__(self, detector: CascadeDetector, yunet: YuNet) -> None:
        self._detector = detector
        self._yunet = yunet

    def find(self, pixels: Pixels, smallest_px: float = SMALLEST_PX) -> list[DetectedFace]:
        own = self._detector.find(pixels, smallest_px)
        if max(pixels.shape) < _USEFUL_FROM_PX:
            return own
        return sorted(distinct(own + self._yunet.find(pixels, smallest_px)), key=lambda each: -each.face.size_px)
