"""Teach a student to give, for a small face, what the teacher gives for the large one.

This is the coupling term of LCPCM with networks for matrices. Its same-person term comes in
through the targets: see `pooled`.
"""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from lrface.arrays import Array
from lrface.training.neural.networks import DIMENSION

NEGATIVES = 4096
_SHARPNESS = 16
_CONTRAST_WEIGHT = 0.1
_QUALITY_WEIGHT = 0.5


def losses(output: Tensor, targets: Tensor, negatives: Tensor, best_cosine: float = 1) -> Tensor:
    """Each crop's. A target of zeros marks what is no face, and `negatives` are other faces' targets.

    The quality is the expected cosine with the target, as a share of `best_cosine`.
    """
    vectors = functional.normalize(output[:, :DIMENSION].float())
    cosines = (vectors * targets).sum(dim=1)
    apart = contrast(vectors, targets, negatives) * targets.any(dim=1)
    quality = functional.binary_cross_entropy_with_logits(
        output[:, DIMENSION].float(), (cosines.detach() / best_cosine).clamp(0, 1), reduction="none"
    )
    return 1 - cosines + _CONTRAST_WEIGHT * apart + _QUALITY_WEIGHT * quality


def contrast(vectors: Tensor, targets: Tensor, negatives: Tensor, same_person: float = 0.8) -> Tensor:
    """The loss of picking each vector's target among the negatives. One that is all but the target is none."""
    others = (vectors @ negatives.T).float().masked_fill(targets @ negatives.T > same_person, -9)
    return functional.softplus((_SHARPNESS * others).logsumexp(dim=1) - _SHARPNESS * (vectors * targets).sum(dim=1))


def pooled(targets: Tensor, people: Array) -> Tensor:
    """Move each real photo's target half way to its person's mean."""
    labels = torch.tensor(np.unique(people, return_inverse=True)[1], device=targets.device)
    means = functional.normalize(torch.zeros_like(targets).index_add_(0, labels, targets))
    return functional.normalize(targets + means[labels])
