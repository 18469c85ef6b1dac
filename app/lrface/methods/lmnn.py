"""LMNN (Weinberger and Saul, "Distance metric learning for large margin nearest neighbor classification")."""

from typing import Any

import numpy as np
from scipy import optimize, sparse

from lrface.arrays import Array
from lrface.methods.kissme import KISSME
from lrface.methods.metric import Metric
from lrface.methods.neighbours import nearest, nearest_pairs

_IMPOSTORS = 20
_ROUNDS = 3

Pairs = tuple[Array, Array]


class LMNN(Metric):
    """Pull each face's `k` nearest photos of the same person in, and push others beyond them by a margin.

    It starts from KISSME. Each round looks only at each face's nearest impostors, so memory is linear.
    `stiffness` penalises leaving the start: with few photos a person, the plain loss overfits.
    """

    def __init__(
        self, dimension: int = 100, ridge: float = 0.01, k: int = 3, iterations: int = 15, stiffness: float = 16.0
    ) -> None:
        super().__init__(dimension, ridge)
        self.k = k
        self.iterations = iterations
        self.stiffness = stiffness

    def learn(self, points: Array, labels: Array) -> Array:
        start = KISSME(ridge=self.ridge).learn(points, labels)[:, : self.dimension]
        points = points @ start
        targets = nearest_pairs(points, self.k, labels)
        if not len(targets[0]):
            return start
        # The margin is 1, so start where target neighbours are a few margins away.
        scale = 2 / (np.linalg.norm(points[targets[0]] - points[targets[1]], axis=1).mean() + 1e-9)
        points = points * scale
        mapping = np.eye(points.shape[1])
        # Relative to the pull at the start, which is about 4 a pair.
        weight = self.stiffness * 4 * len(targets[0]) / len(mapping)

        def penalised(flat: Array, *problem: Any) -> tuple[float, Array]:
            loss, gradient = loss_and_gradient(flat, *problem)
            drift = flat - np.eye(len(mapping)).ravel()
            return loss + float(weight * drift @ drift), gradient + 2 * weight * drift

        for _ in range(_ROUNDS):
            near = nearest(points @ mapping, min(_IMPOSTORS, len(points) - 1))
            result = optimize.minimize(
                penalised,
                mapping.ravel(),
                (points, targets, near, labels[near] != labels[:, None]),
                method="L-BFGS-B",
                jac=True,
                options={"maxiter": max(1, self.iterations // _ROUNDS)},
            )
            mapping = result.x.reshape(mapping.shape)
        return np.asarray(start @ mapping * scale)


def loss_and_gradient(
    flat: Array, points: Array, targets: Pairs, near: Array, is_impostor: Array
) -> tuple[float, Array]:
    """The sum over targets (i, j) of d_ij, plus that over i's impostors l of max(0, 1 + d_ij - d_il)."""
    mapped = points @ flat.reshape(points.shape[1], -1)
    sources, ends = targets
    pulled = np.sum((mapped[sources] - mapped[ends]) ** 2, axis=1)
    pushed = np.stack([np.sum((mapped - mapped[column]) ** 2, axis=1) for column in near.T], axis=1)
    hinge = np.maximum(0, 1 + pulled[:, None] - pushed[sources]) * is_impostor[sources]
    active = hinge > 0
    # The loss is locally a weighted sum of squared distances, so its gradient goes through a Laplacian.
    rows = np.concatenate([sources, np.broadcast_to(sources[:, None], active.shape)[active]])
    columns = np.concatenate([ends, near[sources][active]])
    signs = np.concatenate([1.0 + active.sum(axis=1), -np.ones(active.sum())])
    weights = sparse.csr_array((signs, (rows, columns)), shape=(len(points), len(points)))
    weights = weights + weights.T
    gradient = 2 * points.T @ (weights.sum(axis=1)[:, None] * mapped - weights @ mapped)
    return float(pulled.sum() + hinge.sum()), gradient.ravel()
