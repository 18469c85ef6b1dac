"""Linear discriminant analysis as a metric."""

import numpy as np
from scipy import linalg

from lrface.arrays import Array
from lrface.methods.metric import Metric, damped, person_means


class LDA(Metric):
    """Maximise the variance between people relative to the variance within each."""

    def learn(self, points: Array, labels: Array) -> Array:
        means = person_means(points, labels)[labels]
        residuals = points - means
        _, vectors = linalg.eigh(
            means.T @ means / len(points), damped(residuals.T @ residuals / len(points), self.ridge)
        )
        return np.asarray(vectors[:, ::-1][:, : max(1, labels.max())])
