"""EdgeFace, run by PyTorch so that it labels faces on the device that trains."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from lrface.recognition.checkpoint import state_dict
from lrface.recognition.edgeface import output_basis
from lrface.training.neural.blends import SIZE
from lrface.training.neural.optimiser import fast_precision
from lrface.vision.face import SIDE
from recipes.edgenext import EdgeFaceNetwork

HINT_WIDTH = 100
DEPTH_WIDTHS = (64, 64, 100, 100, 100, 192)
_RIM = (SIZE - SIDE) // 2


def without_margin(images: Tensor) -> Tensor:
    return images[:, :, _RIM:-_RIM, _RIM:-_RIM]


class Teacher:
    def __init__(self, checkpoint: bytes, device: torch.device) -> None:
        self._network = EdgeFaceNetwork(checkpoint).model.to(device)
        self._basis = torch.tensor(output_basis(state_dict(checkpoint)), device=device)

    @torch.no_grad()
    def __call__(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """Unit embeddings, and the third stage's maps, which lie on the students' own grid."""
        crops = without_margin(images).permute(0, 2, 3, 1).contiguous().float()
        with fast_precision(images.device):
            maps = self._network.lower(crops)
            output = self._network.upper(maps)
        hints = functional.layer_norm(maps.float(), (HINT_WIDTH,)).permute(0, 3, 1, 2)
        return functional.normalize(output @ self._basis), hints

    @torch.no_grad()
    def at_every_depth(self, crops: Tensor) -> tuple[Tensor, list[Tensor]]:
        """From a student's crops: unit embeddings, and the maps after each stage and each third of the long one."""
        network, depths = self._network, []
        first, second, third, last = (list(stage.children()) for stage in network.stages)
        images = functional.interpolate(crops.permute(0, 3, 1, 2).float(), SIDE, mode="bicubic").clamp(0, 255)
        maps = images.permute(0, 2, 3, 1).contiguous() / 127.5 - 1
        thirds = [third[1][start : start + 3] for start in (0, 3, 6)]  # type: ignore[index]
        parts = [[network.stem, *first, second[0]], second[1:], [third[0], thirds[0]], thirds[1:2], thirds[2:], last]
        with fast_precision(crops.device):
            for layers in parts:
                depths.append(maps := nn.Sequential(*layers)(maps))
        output = network.head(maps.float().mean(dim=(1, 2)))
        hints = [functional.layer_norm(each.float(), each.shape[-1:]) for each in depths]
        return functional.normalize(output @ self._basis), hints
