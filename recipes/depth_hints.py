"""EdgeFace's maps at six depths, for the fine network: some 40,000 numbers a face, where its answer is 192."""

import torch
from torch import Tensor
from torch.nn import functional

from lrface.vision.face import SIDE
from recipes.teacher import DEPTH_WIDTHS, Teacher


class _Whitener:
    """Takes away what all faces' maps share, and half evens out the rest, of which a few channels hold most."""

    def __init__(self, maps: Tensor) -> None:
        self._mean = maps.mean(dim=0)
        cells = (maps - self._mean).flatten(0, 2)
        variances, axes = torch.linalg.eigh(cells.T @ cells / len(cells))
        matrix = axes * (variances + variances.median() / 10) ** -0.25 @ axes.T
        self._matrix: Tensor = matrix / (cells @ matrix).std()

    def __call__(self, maps: Tensor) -> Tensor:
        return (maps - self._mean) @ self._matrix


class DepthHints:
    """The teacher sees the same view as the network. Most of what the original would add to a hint is noise to it."""

    def __init__(self, teacher: Teacher, typical_crops: Tensor) -> None:
        self._teacher = teacher
        self._whiteners = list(map(_Whitener, self._maps(typical_crops)))

    def __call__(self, crops: Tensor) -> list[Tensor]:
        return [whiten(maps) for whiten, maps in zip(self._whiteners, self._maps(crops), strict=True)]

    def _maps(self, crops: Tensor) -> list[Tensor]:
        images = functional.interpolate(crops.permute(0, 3, 1, 2).float(), SIDE, mode="bicubic").clamp(0, 255)
        return self._teacher(images, range(len(DEPTH_WIDTHS)))[1]
