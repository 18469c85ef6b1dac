"""The training step that all the networks share."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import cast

import torch
from torch import Tensor, nn

_WARM_UP = 0.02
_PLATEAU_END = 0.25
_MOMENTUM = 0.9
_NEWTON_SCHULZ, _ITERATIONS = (3.4445, -4.775, 2.0315), 4  # Jordan et al., 2024
_ADAMW_RMS = 0.2  # Muon's steps are made as large as AdamW's, so that one rate suits both


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def fast_precision(device: torch.device) -> torch.autocast:
    """bfloat16 where the processor has it; emulated, it is slower than float32."""
    native = device.type == "cuda" or torch.cpu._is_avx512_bf16_supported()
    return torch.autocast(device.type, torch.bfloat16, enabled=native)


class Optimiser:
    """Muon for the kernels, by default the inner convolutions', and AdamW for the rest, on a schedule of 0 to 1.

    PyTorch's own Muon always works in bfloat16, which takes 20 times as long on a processor that must emulate it.
    """

    def __init__(
        self,
        network: nn.Module,
        rate: float,
        decay: float = 0.05,
        kernels: Sequence[Tensor] = (),
        rest_share: float = 1,
    ) -> None:
        self.network = network.to(memory_format=torch.channels_last)
        self._rate, self._decay, self._rest_share = rate, decay, rest_share
        kernels = kernels or [p for p in network.parameters() if p.ndim == 4 and min(p.shape[:2]) >= 16]
        by_shape = defaultdict(list)  # on a GPU, a stack of small matrices takes as long as one
        for kernel in kernels:
            by_shape[kernel.shape].append(kernel)
        self._stacks = [(alike, torch.zeros_like(_as_matrices(alike))) for alike in by_shape.values()]
        taken = set(kernels)
        rest = [p for p in network.parameters() if p not in taken]
        self._adamw = torch.optim.AdamW(rest, weight_decay=decay / 5, betas=(0.9, 0.99), fused=True)

    def step(self, loss: Tensor, progress: float) -> None:
        loss.backward()
        self.update(progress)

    @torch.no_grad()
    def update(self, progress: float) -> None:
        """Use up the gradients that have been gathered."""
        rate = self._rate * min(0.05 + progress / _WARM_UP, 1, max(0, 1 - progress) / (1 - _PLATEAU_END))
        for kernels, momenta in self._stacks:
            gradients = _as_matrices([cast(Tensor, kernel.grad) for kernel in kernels])
            directions = _orthogonalised(gradients.lerp(momenta.lerp_(gradients, 1 - _MOMENTUM), _MOMENTUM))
            length = rate * _ADAMW_RMS * math.sqrt(max(directions.shape[1:]))
            for kernel, direction in zip(kernels, directions, strict=True):
                _as_matrix(kernel).mul_(1 - rate * self._decay).sub_(direction, alpha=length)
        self._adamw.param_groups[0]["lr"] = rate * self._rest_share
        self._adamw.step()
        self.network.zero_grad()


def _as_matrix(kernel: Tensor) -> Tensor:
    """It shares the memory of a kernel whose channels come last."""
    return kernel.movedim(1, -1).reshape(len(kernel), -1)


def _as_matrices(kernels: Sequence[Tensor]) -> Tensor:
    return torch.stack([_as_matrix(kernel) for kernel in kernels])


def _orthogonalised(matrices: Tensor) -> Tensor:
    if matrices.shape[1] > matrices.shape[2]:
        return _orthogonalised(matrices.mT).mT
    linear, cubic, quintic = _NEWTON_SCHULZ
    matrices = matrices / matrices.norm(dim=(1, 2), keepdim=True).clamp(min=1e-7)
    with fast_precision(matrices.device):
        for _ in range(_ITERATIONS):
            grams = matrices @ matrices.mT
            powers = torch.baddbmm(grams, grams, grams, beta=cubic, alpha=quintic)
            matrices = torch.baddbmm(matrices, powers, matrices, beta=linear)
    return matrices
