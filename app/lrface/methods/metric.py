"""What the learned metrics share: each is a linear map, after which distance is Euclidean."""

from typing import Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_array, check_is_fitted, check_X_y

from lrface.arrays import Array


class Metric(TransformerMixin, BaseEstimator):
    """Keeps `dimension` directions. `ridge` is a share of the mean within-person variance."""

    def __init__(self, dimension: int = 100, ridge: float = 0.01) -> None:
        self.dimension = dimension
        self.ridge = ridge

    def learn(self, points: Array, labels: Array) -> Array:
        """The projection for centred points and labels numbered from 0, best columns first."""
        raise NotImplementedError

    def fit(self, points: Array, y: Array) -> Self:
        points, y = check_X_y(points, y, dtype=np.float64)
        self.mean_ = points.mean(axis=0)
        self.projection_ = self.learn(points - self.mean_, np.unique(y, return_inverse=True)[1])[:, : self.dimension]
        return self

    def transform(self, points: Array) -> Array:
        check_is_fitted(self)
        return np.asarray((check_array(points) - self.mean_) @ self.projection_)


def person_means(points: Array, labels: Array) -> Array:
    membership = sparse.csr_array((np.ones(len(labels)), (labels, np.arange(len(labels)))))
    return np.asarray(membership @ points / np.bincount(labels)[:, None])


def damped(scatter: Array, ridge: float) -> Array:
    return np.asarray(scatter + ((ridge + 1e-9) * np.trace(scatter) / len(scatter) + 1e-12) * np.eye(len(scatter)))
