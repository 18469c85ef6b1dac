"""EdgeFace, run by PyTorch so that it labels faces on the device that trains."""

import torch
from torch import Tensor
from torch.nn import functional

from lrface.recognition.checkpoint import state_dict
from lrface.recognition.edgeface import output_basis
from lrface.training.neural.blends import SIZE
from lrface.training.neural.optimiser import fast_precision
from lrface.vision.face import SIDE
from recipes.edgenext import EdgeFaceNetwork

HINT_WIDTH = 100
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
