"""Principal axes of centred data."""

import numpy as np
from sklearn.utils.extmath import randomized_svd

from lrface.arrays import Array


def principal_axes(centred: Array, components: int) -> Array:
    """Features x components, orthonormal, without the directions in which the data does not vary."""
    _, strengths, axes = randomized_svd(centred, min(components, *centred.shape), n_iter=2, random_state=0)
    if strengths[0] <= 0:
        raise ValueError("all the faces are identical")
    return np.asarray(axes[strengths > 1e-4 * strengths[0]].T)
