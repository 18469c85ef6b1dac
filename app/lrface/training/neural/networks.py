"""The networks that embed a face, and say how far to trust the embedding."""

from typing import NamedTuple, Self

from safetensors.torch import load_file
from torch import Tensor, nn

from lrface.recognition import shipped
from lrface.recognition.network import Network
from lrface.training.neural.layers import Residual, activated, convolution, standardise

INPUT = 56
DIMENSION = 128


class Design(NamedTuple):
    widths: tuple[int, int, int, int]  # at 14, 7, 4 and 1 cells a side
    blocks: tuple[int, int, int]
    fine_stem: int  # the width of a first layer of 28 cells a side, or 0


LIGHT = Design((64, 128, 256, 160), (2, 2, 1), 0)
HEAVY = Design((96, 192, 320, 256), (3, 5, 1), 32)
DESIGNS: dict[Network, Design] = {"light": LIGHT, "heavy": HEAVY}


class Student(nn.Module):
    """56 px crops in; out come 128 numbers and the logit of their quality."""

    def __init__(self, design: Design) -> None:
        super().__init__()
        first, middle, last, neck = design.widths
        stages = [
            [Residual(width) for _ in range(count)] for width, count in zip(design.widths, design.blocks, strict=False)
        ]
        stem = (
            [activated(3, design.fine_stem, 4, 2), activated(design.fine_stem, first, 4, 2)]
            if design.fine_stem
            else [activated(3, first, 6, 4)]
        )
        self.lower = nn.Sequential(*stem, *stages[0], activated(first, middle, stride=2), *stages[1])
        self.upper = nn.Sequential(activated(middle, last, stride=2), *stages[2], convolution(last, neck, 4, padding=0))
        self.head = nn.Conv2d(neck, DIMENSION + 1, 1)

    @classmethod
    def shipped(cls, name: Network) -> Self:
        student = cls(DESIGNS[name])
        student.load_state_dict(load_file(shipped.trainable(name)))
        return student

    def stages(self, crops: Tensor) -> tuple[Tensor, Tensor]:
        middle = self.lower(standardise(crops))
        return middle, self.head(self.upper(middle)).flatten(1)

    def forward(self, crops: Tensor) -> Tensor:
        return self.stages(crops)[1]
