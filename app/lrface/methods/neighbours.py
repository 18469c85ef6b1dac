"""Sparse neighbourhoods, so that memory grows with the photos and not with their square."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.neighbors import NearestNeighbors

from lrface.arrays import Array

_SMALL_GROUP = 256
_MOST_SEARCHED_EXACTLY = 20_000
_CELLS_SEARCHED = 24


def groups(y: Array) -> Iterator[Array]:
    """The row numbers of each person."""
    _, labels, counts = np.unique(y, return_inverse=True, return_counts=True)
    yield from np.split(np.argsort(labels, kind="stable"), np.cumsum(counts)[:-1])


def nearest_pairs(points: Array, k: int, y: Array | None = None) -> tuple[Array, Array]:
    """Pairs (i, j) in which j is one of i's k nearest other points, of the same person if y is given."""
    sources, targets = [np.empty(0, int)], [np.empty(0, int)]
    for rows in [np.arange(len(points))] if y is None else groups(y):
        count = min(k, len(rows) - 1)
        if count:
            sources.append(np.repeat(rows, count))
            targets.append(rows[nearest(points[rows], count).ravel()])
    return np.concatenate(sources), np.concatenate(targets)


def nearest(points: Array, count: int) -> Array:
    """Each point's nearest others, nearest first. Among very many, a few are only nearly the nearest."""
    if len(points) > _MOST_SEARCHED_EXACTLY:
        return _nearly_nearest(np.ascontiguousarray(points, np.float32), count)
    if len(points) > _SMALL_GROUP:
        return np.asarray(NearestNeighbors(n_neighbors=count).fit(points).kneighbors(return_distance=False))
    # Thousands of people have a few photos each, and an estimator for each would take most of the fit.
    distances = np.sum(points**2, axis=1) - 2 * points @ points.T
    np.fill_diagonal(distances, np.inf)
    return np.argsort(distances, axis=1)[:, :count]


def _nearly_nearest(points: Array, count: int) -> Array:
    """An exact search would grow with the square of the photos."""
    import faiss  # slow to import

    index = faiss.index_factory(points.shape[1], f"IVF{2 * math.isqrt(len(points))},Flat")
    index.train(points)
    index.add(points)
    faiss.extract_index_ivf(index).nprobe = _CELLS_SEARCHED
    found = index.search(points, count + 1)[1]
    others_first = np.argsort(found == np.arange(len(points))[:, None], axis=1, kind="stable")
    return np.take_along_axis(found, others_first[:, :count], axis=1)


def heat_kernel(points: Array, k: int, alpha: float, y: Array | None = None) -> Any:
    """Equations 9 and 16, with sigma^2 = alpha x the mean squared distance between points."""
    sources, targets = nearest_pairs(points, k, y)
    width = alpha * 2 * points.var(axis=0).sum()
    weights = np.exp(-np.sum((points[sources] - points[targets]) ** 2, axis=1) / width)
    return sparse.csr_array((weights, (sources, targets)), shape=(len(points), len(points)))
