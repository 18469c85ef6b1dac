"""The training step that all the networks share."""

import math
from collections.abc import Sequence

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
        self.network = network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._rate, self._decay, self._rest_share = rate, decay, rest_share
        kernels = kernels or [p for p in network.parameters() if p.ndim == 4 and min(p.shape[:2]) >= 16]
        self._momenta = {kernel: torch.zeros_like(_as_matrix(kernel)) for kernel in kernels}
        rest = [p for p in network.parameters() if p not in self._momenta]
        self._adamw = torch.optim.AdamW(rest, weight_decay=decay / 5, betas=(0.9, 0.99), fused=True)

    def step(self, loss: Tensor, progress: float) -> None:
        loss.backward()
        self.update(progress)

    @torch.no_grad()
    def update(self, progress: float) -> None:
        """Use up the gradients that have been gathered."""
        rate = self._rate * min(0.05 + progress / _WARM_UP, 1, max(0, 1 - progress) / (1 - _PLATEAU_END))
        for kernel, momentum in self._momenta.items():
            if kernel.grad is not None:
                gradient = _as_matrix(kernel.grad)
                direction = _orthogonalised(gradient.lerp(momentum.lerp_(gradient, 1 - _MOMENTUM), _MOMENTUM))
                length = rate * _ADAMW_RMS * math.sqrt(max(direction.shape))
                _as_matrix(kernel).mul_(1 - rate * self._decay).sub_(direction, alpha=length)
        self._adamw.param_groups[0]["lr"] = rate * self._rest_share
        self._adamw.step()
        self.network.zero_grad()


def _as_matrix(kernel: Tensor) -> Tensor:
    """It shares the memory of a kernel whose channels come last."""
    return kernel.movedim(1, -1).reshape(len(kernel), -1)


def _orthogonalised(matrix: Tensor) -> Tensor:
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonalised(matrix.T).T
    linear, cubic, quintic = _NEWTON_SCHULZ
    matrix = matrix / matrix.norm().clamp(min=1e-7)
    with fast_precision(matrix.device):
        for _ in range(_ITERATIONS):
            gram = matrix @ matrix.T
            matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=cubic, alpha=quintic), matrix, beta=linear)
    return matrix
