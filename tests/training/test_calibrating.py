import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from lrface.recognition import shipped
from lrface.recognition.calibration import chance_of
from lrface.training.calibrating import Population, Strangers, fit

QUALITY, NO_BIAS = np.linspace(0.2, 0.8, 3000), np.zeros(3000)


def cosines(people, seed):
    return np.tanh(np.random.default_rng(seed).normal(0, 0.2 - 0.1 * QUALITY[:, None], (len(QUALITY), people)))


@pytest.fixture(scope="module")
def calibration():
    shown, enrolled = np.arange(len(QUALITY)).astype(str), np.arange(-1000, 0).astype(str)
    return fit(Strangers(cosines(1000, 0), QUALITY, NO_BIAS, shown, enrolled), [Population([[*shown, *enrolled]])])


@pytest.mark.parametrize("people", [1, 10, 100, 3000])
@pytest.mark.parametrize("site_likeness", [0, 0.05])
def test_the_stranger_rate_holds_at_any_gallery_size_and_on_a_site_of_lookalikes(calibration, people, site_likeness):
    nearest = -np.sort(-cosines(people, 1) - site_likeness)[:, :8]
    scores = calibration.guarded(calibration.standardised(nearest, QUALITY, NO_BIAS, people), QUALITY, people)
    named = np.mean(scores[:, 0] > calibration.threshold(0.01, people))
    assert 0.003 < named < (0.025 if site_likeness else 0.015)


@given(st.floats(1e-9, 0.5), st.integers(1, 10**7))
@example(0.01, 100)
def test_the_shipped_thresholds_never_fall_as_the_gallery_grows_and_agree_with_the_chances(rate, people):
    for calibration in (shipped.model().calibration, shipped.adapter().settings.calibration):
        threshold = calibration.threshold(rate, people)
        assert calibration.guard.chances(people) * chance_of(threshold) == pytest.approx(rate, rel=1e-6)
        assert calibration.threshold(rate, 10 * people) > threshold - 1e-9
