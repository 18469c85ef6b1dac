import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from PIL import Image

from lrface.recognition import portraits, shipped
from lrface.vision import detector
from lrface.vision.face import SIDE, Face
from lrface.vision.scanning import SMALLEST_PX, pyramid
from lrface.vision.spots import Spots
from tests.support.faces import PEOPLE, scene
from tests.support.service import reference


def pasted(left, top, height, size=(1600, 600)):
    """A frame with one face, and where that is."""
    pixels = np.asarray(scene([(PEOPLE[0], 0, left, top, height)], size))
    return pixels, Face.around(pixels, complex(left + 0.41 * height, top + 0.55 * height), 0.85 * height / SIDE)


@settings(max_examples=12)
@given(st.integers(0, 1350), st.integers(0, 300), st.integers(60, 300))
@example(1255, 100, 60)  # on the seam of two tiles
def test_a_face_that_the_proposer_misses_is_found_once(left, top, height):
    """By itself, the spotter misses some of these heads at about 40 px."""
    pixels, true = pasted(left, top, height)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(detector, "propose", lambda *_: ([], []))
        (found,) = shipped.detector().find(pixels)
    assert abs(found.face.centre - true.centre) < 0.2 * height


@pytest.mark.parametrize("left", [698, 786, 939])
def test_a_small_head_that_the_spotter_doubts_is_found_all_the_same(left):
    pixels, true = pasted(left, 0, 40)
    (found,) = shipped.detector().find(pixels)
    assert abs(found.face.centre - true.centre) < 8


@pytest.mark.parametrize("smallest_px", [SMALLEST_PX, 60])
def test_the_evidence_is_for_a_face_and_against_a_wall_or_a_part_of_a_face(smallest_px):
    pixels, face = pasted(200, 100, 160, (640, 360))
    spots = Spots(shipped.detector().stages.spotter, pyramid(pixels), smallest_px)
    wall, nose = Face.around(pixels, 520 + 200j, face.across), Face.around(pixels, face.centre, face.across / 4)
    assert spots.evidence(face) > 2
    assert max(spots.evidence(wall), spots.evidence(nose)) < 0


def test_it_has_no_say_on_a_face_too_small_for_it():
    pixels, face = pasted(200, 100, 11, (640, 360))
    assert Spots(shipped.detector().stages.spotter, pyramid(pixels), SMALLEST_PX).evidence(face) == 0


def test_a_head_on_its_side_is_found_at_times_but_is_never_sure():
    """Enrolment stops turning a photo at the first sure face."""
    paths = sorted(reference("data/crowds").rglob("*.jpg"))[:16]
    photos = [np.asarray(Image.open(path).convert("RGB")) for path in paths]
    found = [each for pixels in photos for each in shipped.detector().find(np.rot90(pixels).copy(), 30)]
    assert max(each.confidence for each in found) < portraits._SURE
