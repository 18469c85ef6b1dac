"""The face detector's networks."""

from torch import Tensor, nn
from torch.nn import functional

from lrface.training.neural.layers import Residual, activated, convolution, scaled, standardise


def _trunk() -> list[nn.Module]:
    return [activated(3, 16, 4, 2), activated(16, 32, 4, 2), activated(32, 32), activated(32, 32)]


class Proposer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(*_trunk(), nn.Conv2d(32, 4, 1))

    def forward(self, image: Tensor) -> Tensor:
        cells: Tensor = self.layers(scaled(image))
        return cells.permute(0, 2, 3, 1)


class Spotter(nn.Module):
    """In and out as the proposer. It goes down to a stride of 16 and up again, and so sees some 200 px."""

    def __init__(self) -> None:
        super().__init__()
        self.at_4 = nn.Sequential(activated(3, 16, 4, 2), activated(16, 32, 4, 2), activated(32, 32))
        self.at_8 = nn.Sequential(activated(32, 64, stride=2), Residual(64))
        self.at_16 = nn.Sequential(
            activated(64, 96, stride=2), Residual(96), Residual(96), convolution(96, 64, 1, 1, 0)
        )
        self.back_at_8 = nn.Sequential(activated(64, 48), convolution(48, 32, 1, 1, 0))
        self.back_at_4 = nn.Sequential(activated(32, 32), nn.Conv2d(32, 4, 1))

    def forward(self, image: Tensor) -> Tensor:
        fine = self.at_4(scaled(image))
        middle = self.at_8(fine)
        cells: Tensor = self.back_at_4(_merged(fine, self.back_at_8(_merged(middle, self.at_16(middle)))))
        return cells.permute(0, 2, 3, 1)


def _merged(maps: Tensor, coarser: Tensor) -> Tensor:
    return maps + functional.interpolate(coarser, scale_factor=2)[..., : maps.shape[2], : maps.shape[3]]


class Refiner(nn.Module):
    """A logit and five landmarks. The judge began as a copy of it, and gives only the logit."""

    def __init__(self, outputs: int = 11) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            activated(3, 32, 5, 3),
            activated(32, 32),
            activated(32, 64, stride=2),
            Residual(64),
            Residual(64),
            activated(64, 96, stride=2),
            Residual(96),
            activated(96, 128, 4, padding=0),
            nn.Conv2d(128, outputs, 1),
            nn.Flatten(),
        )

    def forward(self, crops: Tensor) -> Tensor:
        output: Tensor = self.layers(standardise(crops))
        return output


class Context(nn.Module):
    """What a face's surroundings add to its logit. The first layers began as the proposer's."""

    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            *_trunk(),
            activated(32, 64, stride=2),
            Residual(64),
            activated(64, 64, stride=2),
            activated(64, 64, 3, padding=0),
            nn.Conv2d(64, 1, 1),
            nn.Flatten(),
        )

    def forward(self, crops: Tensor) -> Tensor:
        output: Tensor = self.layers(scaled(crops))
        return output
