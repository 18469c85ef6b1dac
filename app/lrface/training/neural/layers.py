"""Building blocks shared by the networks. Plain convolutions and ReLU, which quantise well."""

import torch
from torch import Tensor, nn


def convolution(inputs: int, outputs: int, kernel: int = 3, stride: int = 1, padding: int = 1) -> nn.Sequential:
    return nn.Sequential(nn.Conv2d(inputs, outputs, kernel, stride, padding, bias=False), nn.BatchNorm2d(outputs))


def activated(inputs: int, outputs: int, kernel: int = 3, stride: int = 1, padding: int = 1) -> nn.Sequential:
    return convolution(inputs, outputs, kernel, stride, padding).append(nn.ReLU(inplace=True))


class Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.branch = nn.Sequential(activated(width, width), convolution(width, width))
        nn.init.constant_(self.branch.get_parameter("1.1.weight"), 0.3)

    def forward(self, features: Tensor) -> Tensor:
        return torch.relu_(features + self.branch(features))


def scaled(images: Tensor) -> Tensor:
    """N x H x W x 3 bytes to N x 3 x H x W, from -2 to 2."""
    return ((images.float() - 128) / 64).permute(0, 3, 1, 2)


def standardise(crops: Tensor) -> Tensor:
    """N x H x W x 3 bytes to N x 3 x H x W, with each crop's exposure and contrast removed."""
    values = crops.flatten(1).float()
    values = values - values.mean(dim=1, keepdim=True)
    values = values / ((values * values).mean(dim=1, keepdim=True) + 16).sqrt()
    return values.reshape(-1, *map(int, crops.shape[1:])).permute(0, 3, 1, 2)
