import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lrface.recognition import shipped
from lrface.vision.detector import Guess
from lrface.vision.doubts import company
from lrface.vision.face import SIDE, Face

BLANK = np.zeros((1, 1, 3), np.uint8)


def at(centre, size_px=16, pixels=BLANK):
    return Face.around(pixels, centre, size_px / SIDE)


def test_company_is_likely_faces_of_like_size_in_a_row():
    def beside(other, logit=9):
        return company([at(0)], [at(0), other], np.array([9, logit]))[0]

    assert beside(at(200)) == pytest.approx(np.log(2), abs=0.01)
    assert max(beside(at(200), logit=-2), beside(at(200, 64)), beside(at(200j)), beside(at(2))) < 0.02


@given(st.lists(st.tuples(st.complex_numbers(max_magnitude=500), st.floats(9, 200)), min_size=1, max_size=6))
def test_another_face_never_counts_against_one(places):
    faces, logits = [at(*each) for each in places], np.full(len(places), 4)
    assert (company(faces, faces, logits) >= company(faces, faces[:1], logits[:1]) - 1e-12).all()


def test_the_clues_do_not_copy_the_photo():
    pixels = np.zeros((2000, 3000, 3), np.uint8)
    candidates = shipped.detector().refined([Guess(at(100 * n + 500j, pixels=pixels)) for n in range(1, 20)])
    tracemalloc.start()
    clues = shipped.detector().clues(candidates, range(19))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (clues.shape, peak < pixels.nbytes / 4) == ((19, 5), True)
