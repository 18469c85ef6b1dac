"""EdgeNeXt-XS (Maaz et al., 2022), the network of EdgeFace-XS, under the names that its checkpoint uses.

Maps are N x H x W x C throughout. The checkpoint's last block has decayed to nothing, and is left out.
"""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from lrface.recognition.checkpoint import state_dict

_HEADS, _EXPANSION, _EPSILON = 4, 4, 1e-6
_WAVES, _LONGEST_WAVE = 16, 10_000


class _Convolution(nn.Conv2d):
    def forward(self, maps: Tensor) -> Tensor:
        return super().forward(maps.permute(0, 3, 1, 2)).permute(0, 2, 3, 1)


def _depthwise(width: int, kernel: int) -> _Convolution:
    return _Convolution(width, width, kernel, padding=kernel // 2, groups=width)


class _Mlp(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.fc1, self.fc2 = nn.Linear(width, _EXPANSION * width), nn.Linear(_EXPANSION * width, width)

    def forward(self, maps: Tensor) -> Tensor:
        return self.fc2.forward(functional.gelu(self.fc1(maps)))


class _ConvolutionBlock(nn.Module):
    def __init__(self, width: int, kernel: int) -> None:
        super().__init__()
        self.conv_dw, self.norm, self.mlp = _depthwise(width, kernel), nn.LayerNorm(width, _EPSILON), _Mlp(width)
        self.gamma = nn.Parameter(torch.zeros(width))

    def forward(self, maps: Tensor) -> Tensor:
        return maps + self.gamma * self.mlp.forward(self.norm(self.conv_dw(maps)))


class _ChannelAttention(nn.Module):
    """Cross-covariance attention: channels attend to channels."""

    def __init__(self, width: int, side: int) -> None:
        super().__init__()
        self.width, self.side = width, side
        self.temperature = nn.Parameter(torch.zeros(_HEADS, 1, 1))
        self.qkv, self.proj = nn.Linear(width, 3 * width), nn.Linear(width, width)

    def forward(self, maps: Tensor) -> Tensor:
        by_head = self.qkv(maps).reshape(-1, self.side**2, 3, _HEADS, self.width // _HEADS).permute(2, 0, 3, 4, 1)
        queries, keys, values = by_head.unbind()
        cosines = _unit_rows(queries) @ _unit_rows(keys).transpose(-1, -2)
        mixed = (cosines * self.temperature).softmax(-1) @ values
        return self.proj.forward(mixed.permute(0, 3, 1, 2).reshape(-1, self.side, self.side, self.width))


def _unit_rows(rows: Tensor) -> Tensor:
    """`functional.normalize`, without the operators on shapes that it would export."""
    return rows / torch.as_tensor(torch.linalg.vector_norm(rows, dim=-1, keepdim=True)).clamp(min=1e-12)


class _Position(nn.Module):
    waves: Tensor

    def __init__(self, width: int, side: int) -> None:
        super().__init__()
        self.token_projection = _Convolution(4 * _WAVES, width, 1)
        places = torch.arange(1, side + 1) / (side + _EPSILON) * 2 * math.pi
        angles = places[:, None] / _LONGEST_WAVE ** (torch.arange(_WAVES) / _WAVES)
        waves = torch.stack([angles.sin(), angles.cos()], dim=-1).flatten(1)
        down, across = waves[:, None].expand(-1, side, -1), waves[None].expand(side, -1, -1)
        self.register_buffer("waves", torch.cat([down, across], dim=-1)[None], persistent=False)

    def forward(self) -> Tensor:
        return self.token_projection.forward(self.waves)


class _AttentionBlock(nn.Module):
    def __init__(self, width: int, side: int, scales: int, position: bool = False) -> None:
        super().__init__()
        part = math.ceil(width / scales)
        self.widths = [part] * (scales - 1) + [width - part * (scales - 1)]
        self.convs = nn.ModuleList(_depthwise(part, 3) for _ in range(scales - 1))
        self.pos_embd = _Position(width, side) if position else None
        self.norm_xca, self.xca = nn.LayerNorm(width, _EPSILON), _ChannelAttention(width, side)
        self.norm, self.mlp = nn.LayerNorm(width, _EPSILON), _Mlp(width)
        self.gamma_xca, self.gamma = nn.Parameter(torch.zeros(width)), nn.Parameter(torch.zeros(width))

    def forward(self, maps: Tensor) -> Tensor:
        *parts, untouched = maps.split(self.widths, dim=-1)
        scales: list[Tensor] = []
        for convolution, part in zip(self.convs, parts, strict=True):
            scales.append(convolution(part + scales[-1] if scales else part))
        mixed = torch.cat([*scales, untouched], dim=-1)
        if self.pos_embd:
            mixed = mixed + self.pos_embd()
        mixed = mixed + self.gamma_xca * self.xca(self.norm_xca(mixed))
        return maps + self.gamma * self.mlp.forward(self.norm(mixed))


class _Stage(nn.Sequential):
    def __init__(self, inputs: int, width: int, kernel: int, depth: int, *last: nn.Module) -> None:
        super().__init__()
        if inputs != width:
            self.downsample = nn.Sequential(nn.LayerNorm(inputs, _EPSILON), _Convolution(inputs, width, 2, 2))
        self.blocks = nn.Sequential(*(_ConvolutionBlock(width, kernel) for _ in range(depth)), *last)


class EdgeNeXt(nn.Module):
    """112 px RGB crops from 0 to 255 in, and 512 numbers out."""

    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Sequential(_Convolution(3, 32, 4, 4), nn.LayerNorm(32, _EPSILON))
        self.stages = nn.Sequential(
            _Stage(32, 32, 3, 3),
            _Stage(32, 64, 5, 2, _AttentionBlock(64, side=14, scales=2, position=True)),
            _Stage(64, 100, 7, 8, _AttentionBlock(100, side=7, scales=3)),
            _Stage(100, 192, 9, 2),
        )
        self.head = nn.Sequential()
        self.head.norm, self.head.fc = nn.LayerNorm(192, _EPSILON), nn.Linear(192, 512)

    def forward(self, crops: Tensor) -> Tensor:
        pooled = self.stages(self.stem(crops / 127.5 - 1)).mean(dim=(1, 2))
        with torch.autocast(crops.device.type, enabled=False):
            return torch.as_tensor(self.head(pooled.float()))


class EdgeFaceNetwork(nn.Sequential):
    def __init__(self, checkpoint: bytes) -> None:
        super().__init__()
        self.model = EdgeNeXt()
        weights = state_dict(checkpoint)
        self.load_state_dict({name: torch.tensor(weights[name]) for name in self.state_dict()})
