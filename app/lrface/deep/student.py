"""The network that embeds a face of any size, and says how far to trust the embedding."""

from torch import Tensor, nn

from lrface.deep.layers import Residual, activated, convolution, standardise
from lrface.recognition.network import DIMENSION

MIDDLE_WIDTH = 128


class Student(nn.Module):
    """56 px crops in; out come 128 numbers and the logit of their expected cosine with the teacher's."""

    def __init__(self) -> None:
        super().__init__()
        self.lower = nn.Sequential(
            activated(3, 64, 6, 4),
            Residual(64),
            Residual(64),
            activated(64, MIDDLE_WIDTH, stride=2),
            Residual(MIDDLE_WIDTH),
            Residual(MIDDLE_WIDTH),
        )
        self.upper = nn.Sequential(
            activated(MIDDLE_WIDTH, 256, stride=2), Residual(256), convolution(256, 160, 4, padding=0)
        )
        self.head = nn.Conv2d(160, DIMENSION + 1, 1)

    def stages(self, crops: Tensor) -> tuple[Tensor, Tensor]:
        middle = self.lower(standardise(crops))
        return middle, self.head(self.upper(middle)).flatten(1)

    def forward(self, crops: Tensor) -> Tensor:
        return self.stages(crops)[1]
