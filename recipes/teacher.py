"""EdgeFace, run by PyTorch so that it labels faces on the device that trains."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from lrface.recognition.checkpoint import state_dict
from lrface.recognition.edgeface import output_basis
from lrface.training.neural.blends import SIZE
from lrface.training.neural.optimiser import fast_precision
from lrface.vision.face import SIDE
from recipes.edgenext import EdgeFaceNetwork

# Of the maps at the second stage's start and end, after each third of the third stage, and after the last.
DEPTH_WIDTHS = (64, 64, 100, 100, 100, 192)
THIRD_STAGE = 4  # its end, among those depths
AT_ONCE = {"cpu": 32, "cuda": 1024}  # on a CPU, what stays in the cache
_RIM = (SIZE - SIDE) // 2


def compiled[**P, R](function: Callable[P, R], device: torch.device) -> Callable[P, R]:
    """On a GPU, where these small networks would otherwise wait on memory."""
    return torch.compile(function, dynamic=False) if device.type == "cuda" else function


def without_margin(images: Tensor) -> Tensor:
    return images[:, :, _RIM:-_RIM, _RIM:-_RIM]


class Teacher:
    def __init__(self, checkpoint: bytes, device: torch.device) -> None:
        network = EdgeFaceNetwork(checkpoint).model.to(device)
        first, second, third, last = (list(stage.children()) for stage in network.stages)
        thirds = [third[1][start : start + 3] for start in (0, 3, 6)]  # type: ignore[index]
        parts = [[network.stem, *first, second[0]], second[1:], [third[0], thirds[0]], thirds[1:2], thirds[2:], last]
        self._parts, self._head = [nn.Sequential(*layers) for layers in parts], network.head
        self._basis = torch.tensor(output_basis(state_dict(checkpoint)), device=device)
        self._run = compiled(self._at_every_depth, device)

    @torch.no_grad()
    def __call__(self, images: Tensor, depths: Sequence[int]) -> tuple[Tensor, list[Tensor]]:
        """Unit embeddings of standard crops, and the maps at those depths, with their channels last."""
        answers, maps = [], []
        for some in images.split(AT_ONCE[images.device.type]):
            answer, hints = self._run(some.permute(0, 2, 3, 1).contiguous().float())
            answers.append(answer)
            maps.append([hints[depth] for depth in depths])
        return torch.cat(answers), [torch.cat(each) for each in zip(*maps, strict=True)]

    def _at_every_depth(self, crops: Tensor) -> tuple[Tensor, list[Tensor]]:
        maps, hints = crops / 127.5 - 1, []
        for part in self._parts:
            with fast_precision(crops.device):
                maps = part(maps)
            hints.append(functional.layer_norm(maps.float(), maps.shape[-1:]))
        return functional.normalize(self._head(maps.float().mean(dim=(1, 2))) @ self._basis), hints
