"""KISSME (Koestinger et al., "Large scale metric learning from equivalence constraints")."""

import numpy as np
from scipy import linalg

from lrface.arrays import Array
from lrface.methods.metric import Metric, damped, person_means


class KISSME(Metric):
    """The square root of inv(S) - inv(D), its negative part clipped.

    S and D are the covariances of the differences within all same-person and all other pairs.
    """

    def learn(self, points: Array, labels: Array) -> Array:
        similar, dissimilar = pair_covariances(points, labels)
        similar_damped = damped(similar, self.ridge)
        # With V' S V = I and V' D V = diag(r), inv(S) - inv(D) = V diag(1 - 1/r) V'.
        ratios, vectors = linalg.eigh(dissimilar + similar_damped - similar, similar_damped)
        ratios, vectors = ratios[::-1], vectors[:, ::-1]
        kept = max(1, int(np.sum(ratios > 1)))
        return np.asarray(vectors[:, :kept] * np.sqrt(np.maximum(1 - 1 / ratios[:kept], 1e-6)))


def pair_covariances(points: Array, labels: Array) -> tuple[Array, Array]:
    """Over every pair, in closed form: the differences within n points scatter n times as the points do."""
    counts = np.bincount(labels)
    residuals = points - person_means(points, labels)[labels]
    similar = (residuals * counts[labels, None]).T @ residuals
    centred = points - points.mean(axis=0)
    dissimilar = len(points) * centred.T @ centred - similar
    similar_pairs = np.sum(counts * (counts - 1)) / 2
    return similar / max(similar_pairs, 1), dissimilar / max(len(points) * (len(points) - 1) / 2 - similar_pairs, 1)
