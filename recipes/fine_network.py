"""The fine network: narrow and deep, for faces that show detail."""

from functools import cache
from typing import Self

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from lrface.recognition import shipped
from lrface.training.neural.layers import convolution, scaled
from lrface.training.neural.networks import DIMENSION
from recipes.teacher import DEPTH_WIDTHS

_EXPANSION = 4


class _ChannelNorm(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)

    def forward(self, maps: Tensor) -> Tensor:
        return self.norm.forward(maps.permute(0, 2, 3, 1)).permute(0, 3, 1, 2)


class _Depthwise(nn.Conv2d):
    def __init__(self, width: int, kernel: int) -> None:
        super().__init__(width, width, kernel, padding=kernel // 2, groups=width, bias=False)
        with torch.no_grad():
            self.weight.normal_(0, 0.3 / kernel)[..., kernel // 2, kernel // 2] += 0.7

    def forward(self, maps: Tensor) -> Tensor:
        """On a CPU, the gradient of a kernel over 3 x 3 is several times quicker as a product of matrices."""
        if not self.training or maps.is_cuda or self.kernel_size == (3, 3):
            return super().forward(maps)
        count, width, side, _ = maps.shape
        matrices = (self.weight.flatten(1) @ _taps(self.kernel_size[0], side, maps.device)).view(width, side**2, -1)
        mixed = maps.transpose(0, 1).reshape(width, count, -1).contiguous() @ matrices
        return mixed.view(width, count, side, side).transpose(0, 1).contiguous(memory_format=torch.channels_last)


@cache
def _taps(kernel: int, side: int, device: torch.device) -> Tensor:
    """For each place in the kernel, which pairs of an input cell and an output cell it joins."""
    cells = torch.eye(side**2, device=device).view(-1, 1, side, side)
    return functional.unfold(cells, kernel, padding=kernel // 2).transpose(0, 1).flatten(1)


class _Block(nn.Module):
    """An inverted bottleneck."""

    def __init__(self, width: int, *kernels: int) -> None:
        super().__init__()
        self.spatial = nn.Sequential(*(_Depthwise(width, kernel) for kernel in kernels), nn.BatchNorm2d(width))
        self.widen = nn.Conv2d(width, _EXPANSION * width, 1)
        self.narrow = nn.Conv2d(_EXPANSION * width, width, 1, bias=False)

    def forward(self, maps: Tensor) -> Tensor:
        mixed = self.spatial(maps)
        if not self.training:
            return maps + self.narrow.forward(self.widen(mixed).relu())
        cells = mixed.permute(0, 2, 3, 1)  # the same as products of matrices, which train a fifth quicker
        wide = functional.linear(cells.flatten(0, 2), self.widen.weight.flatten(1), self.widen.bias).relu_()
        return maps + functional.linear(wide, self.narrow.weight.flatten(1)).view_as(cells).permute(0, 3, 1, 2)


def _blocks(count: int, width: int, *kernels: int) -> list[_Block]:
    return [_Block(width, *kernels) for _ in range(count)]


def _halving(inputs: int, outputs: int) -> nn.Module:
    return convolution(inputs, outputs, 2, 2, 0)


class Fine(nn.Module):
    """In and out as a `Student`. Each part ends where the teacher gives a hint, on the same grid."""

    def __init__(self) -> None:
        super().__init__()
        stem = nn.Conv2d(3, 32, 4, 2, 1), _ChannelNorm(32)
        self.parts = nn.ModuleList(
            [
                nn.Sequential(*stem, *_blocks(4, 32, 3), _ChannelNorm(32), nn.Conv2d(32, 80, 2, 2)),
                nn.Sequential(*_blocks(3, 80, 3, 3)),
                nn.Sequential(_halving(80, 128), *_blocks(3, 128, 7)),
                nn.Sequential(*_blocks(3, 128, 7)),
                nn.Sequential(*_blocks(3, 128, 7)),
                nn.Sequential(_halving(128, 224), *_blocks(2, 224, 5)),
            ]
        )
        self.head = nn.Conv2d(224, DIMENSION + 1, 1)
        # For training only.
        self.hinters = nn.ModuleList(map(nn.Linear, (80, 80, 128, 128, 128, 224), DEPTH_WIDTHS, strict=True))

    @classmethod
    def shipped(cls) -> Self:
        network = cls()
        network.load_state_dict(load_file(shipped.trainable("fine")))
        return network

    def depths(self, crops: Tensor) -> tuple[list[Tensor], Tensor]:
        maps, depths = scaled(crops), []
        for part in self.parts:
            depths.append(maps := part(maps))
        return depths, self.head(maps.mean(dim=(2, 3), keepdim=True)).flatten(1)

    def guessed_hints(self, depths: list[Tensor]) -> list[Tensor]:
        return [hinter(maps.permute(0, 2, 3, 1)) for hinter, maps in zip(self.hinters, depths, strict=True)]

    def forward(self, crops: Tensor) -> Tensor:
        return self.depths(crops)[1]
