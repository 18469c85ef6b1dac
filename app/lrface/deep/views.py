"""What the student sees of a face: the same face, as some camera would have caught it."""

import math
from random import Random

from lrface.arrays import Pixels
from lrface.imaging import camera
from lrface.imaging.face import Face
from lrface.recognition.network import INPUT

_SHARP_SHARE = 0.2
_CLEAN_SHARE = 0.2


def view(face: Face, rng: Random) -> Pixels:
    if rng.random() < 0.3:
        face = Face(camera.relight(face.pixels, rng), face.origin, face.across, face.down)
    kind = rng.random()
    if kind < _SHARP_SHARE:
        return (camera.misaligned(face, rng) if rng.random() < 0.7 else face).crop(INPUT)
    size = math.exp(rng.triangular(math.log(9.5), math.log(52), math.log(16)))
    if kind < _SHARP_SHARE + _CLEAN_SHARE:
        return Face.from_crop(camera.shrink(face.crop(INPUT), round(size), round(size))).crop(INPUT)
    return camera.misaligned(camera.snapshot(face, size, rng), rng).crop(INPUT)
