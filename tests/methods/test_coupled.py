import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import linalg
from sklearn.base import clone
from sklearn.cross_decomposition import CCA

from lrface.methods.coupled import CLPM, CM, LCPCM1, LCPCM2, cost_matrix, solve
from lrface.methods.neighbours import heat_kernel


def faces(seed=0, people=8, each=4, pixels=20):
    rng = np.random.default_rng(seed)
    y = np.repeat(np.arange(people), each)
    large = rng.normal(size=(people, pixels))[y] + 0.3 * rng.normal(size=(len(y), pixels))
    small = large.reshape(len(y), -1, 2).mean(axis=2) + 0.05 * rng.normal(size=(len(y), pixels // 2))
    return small - small.mean(axis=0), large - large.mean(axis=0), y


def weights_by_definition(large, k, alpha, y=None):
    distances = np.sum((large[:, None] - large) ** 2, axis=2)
    weights = np.zeros_like(distances)
    for i, row in enumerate(distances):
        others = [j for j in np.argsort(row) if j != i and (y is None or y[j] == y[i])][:k]
        weights[i, others] = np.exp(-row[others] / (alpha * distances.mean()))
    return weights


def paired(weights, a, b):
    return np.sum(weights * np.sum((a[:, None] - b) ** 2, axis=2))


@given(st.integers(0, 1000), st.integers(1, 6), st.floats(0.1, 10))
def test_matrices_equal_the_papers_sums(seed, k, alpha):
    small, large, y = faces(seed)
    rng = np.random.default_rng(seed)
    p_low, p_high = rng.normal(size=(small.shape[1], 3)), rng.normal(size=(large.shape[1], 3))
    low, high, both = small @ p_low, large @ p_high, np.vstack([p_low, p_high])
    anyone, same = weights_by_definition(large, k, alpha), weights_by_definition(large, k, alpha, y)
    coupling = np.sum((low - high) ** 2)  # equation 3
    sums = {
        CM(): coupling,
        CLPM(k=k, alpha=alpha): paired(anyone + np.eye(len(y)), low, high),
        LCPCM1(k=k, alpha=alpha): coupling + paired(anyone, low, low) + paired(anyone, high, high),  # 7 and 8
        LCPCM2(k=k, alpha=alpha): coupling + paired(same, low, low) + paired(same, high, high),
    }
    for method, expected in sums.items():
        assert np.trace(both.T @ cost_matrix(small, large, method.objective(large, y)) @ both) == pytest.approx(
            expected
        )


def test_heat_kernel_of_many_points_matches_the_definition():
    points = np.random.default_rng(0).normal(size=(300, 5))
    assert heat_kernel(points, 3, 2).toarray() == pytest.approx(weights_by_definition(points, 3, 2))


def test_solution_meets_the_constraint_and_its_halves_agree():
    small, large, y = faces()
    left, right, values = solve(small, large, LCPCM2().objective(large, y), ridge=0)
    both = np.vstack([left, right])
    assert both.T @ linalg.block_diag(small.T @ small, large.T @ large) @ both == pytest.approx(
        np.eye(len(values)), abs=1e-5
    )
    assert np.all(np.sum((small @ left) * (large @ right), axis=0) > 0)
    assert np.all(np.diff(values) >= 0)


def test_cm_finds_the_canonical_correlations():
    rng = np.random.default_rng(0)
    large = rng.normal(size=(300, 6))
    small = large[:, :3] * [3, 1, 0.5] + rng.normal(size=(300, 3))
    a, b = CCA(3, tol=1e-10).fit_transform(small, large)
    correlations = [np.corrcoef(a[:, i], b[:, i])[0, 1] for i in range(3)]
    assert 1 - CM(ridge=0).fit(small, large).eigenvalues_ == pytest.approx(correlations, abs=1e-4)


@pytest.mark.parametrize("method", [CM(), CLPM(), LCPCM1(), LCPCM2(), LCPCM2(weighted=False, dimension=6)])
def test_every_method_recognises_with_fewer_photos_than_pixels(method):
    small, large, y = faces(pixels=200)
    known = np.arange(len(y)) % 4 > 0
    fitted = clone(method).fit(small[known], large[known], y[known])
    probes, gallery = fitted.transform(small[~known]), fitted.transform_large(large[known])
    nearest = np.argmax(probes @ gallery.T / np.linalg.norm(gallery, axis=1), axis=1)
    assert list(y[known][nearest]) == list(y[~known])
