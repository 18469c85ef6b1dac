"""Teach the student to give, for a small face, what the teacher gives for the large one.

This is the coupling term of LCPCM with networks for matrices. Its same-person term comes in
through the targets: see `pooled`.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from lrface.arrays import Array
from lrface.deep.optimiser import Optimiser, fast_precision
from lrface.deep.student import Student
from lrface.recognition.network import DIMENSION

BATCH = 128
_RIVALS = 2048
_SHARPNESS = 16
_CONTRAST_WEIGHT = 0.1
_QUALITY_WEIGHT = 0.5


@dataclass(frozen=True)
class Batch:
    views: Array  # faces first; the rows past len(targets) show no face
    targets: Array
    progress: float  # from 0 to 1
    hints: Array | None = None  # the teacher's last feature maps


def distil(
    student: Student, batches: Iterable[Batch], rivals: Array, rate: float, hinter: nn.Module | None = None
) -> None:
    """`rivals` are other faces' targets, to be told apart. `hinter` predicts hints from the middle stage."""
    optimiser = Optimiser(nn.ModuleList([student, hinter] if hinter else [student]).train(), rate)
    bank = torch.tensor(rivals)
    for batch in batches:
        targets = torch.tensor(batch.targets)
        with fast_precision():
            middle, output = student.stages(torch.tensor(batch.views))
            guessed = hinter(middle)[: len(targets)] if hinter else None
        loss = _loss(output.float(), targets, bank[torch.randint(len(bank), (_RIVALS,))])
        if guessed is not None:
            # Thousands of numbers a face teach the early layers faster than 128 do.
            weight = 2 * (1 - batch.progress) + 0.3
            loss = loss + weight * functional.mse_loss(guessed.float(), torch.tensor(batch.hints))
        optimiser.step(loss, batch.progress)


def _loss(output: Tensor, targets: Tensor, rivals: Tensor) -> Tensor:
    vectors = functional.normalize(output[: len(targets), :DIMENSION])
    cosines = (vectors * targets).sum(dim=1)
    everyone = torch.cat([targets, rivals])
    # A rival that is all but the target is the same person, and no negative.
    alike = (targets @ everyone.T > 0.8).fill_diagonal_(False)
    contrast = functional.cross_entropy(
        (_SHARPNESS * vectors @ everyone.T).masked_fill(alike, -99), torch.arange(len(targets))
    )
    earned = functional.pad(cosines.detach().clamp(0, 1), (0, len(output) - len(targets)))
    quality = functional.binary_cross_entropy_with_logits(output[:, DIMENSION], earned)
    return 1 - cosines.mean() + _CONTRAST_WEIGHT * contrast + _QUALITY_WEIGHT * quality


def pooled(targets: Array, people: Array) -> Array:
    """Move each real photo's target half way to its person's mean."""
    _, labels = np.unique(people, return_inverse=True)
    sums = np.zeros((labels.max() + 1, targets.shape[1]), np.float32)
    np.add.at(sums, labels, targets)
    moved = targets + sums[labels] / np.linalg.norm(sums[labels], axis=1, keepdims=True)
    return np.asarray(moved / np.linalg.norm(moved, axis=1, keepdims=True))
