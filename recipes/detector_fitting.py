"""The training loop of the detector's stages."""

from collections.abc import Callable, Iterator
from pathlib import Path
from random import Random

import cv2
import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.utils.data import DataLoader, IterableDataset

from lrface.arrays import Array
from lrface.recognition import shipped
from lrface.settings import available_cores
from lrface.training.neural.optimiser import Optimiser, best_device, fast_precision
from recipes.schedule import Schedule, save_trainable

_RATE = 2e-3
_BUSY_CORES = 4

Batch = tuple[Array, ...]


class _Batches(IterableDataset[Batch]):
    def __init__(self, make: Callable[[Random], Batch]) -> None:
        self._make = make

    def __iter__(self) -> Iterator[Batch]:
        cv2.setNumThreads(0)
        rng = Random(torch.initial_seed())
        while True:
            yield self._make(rng)


def fit(
    stage: str,
    network: nn.Module,
    make: Callable[[Random], Batch],
    loss_of: Callable[..., Tensor],
    work: Path,
    minutes: float,
) -> None:
    """Spare cores make the batches. `loss_of` takes the output and the rest of the batch."""
    network.load_state_dict(load_file(shipped.trainable(stage)))
    optimiser = Optimiser(network.to(device := best_device()), _RATE)
    schedule, workers = Schedule(network, work / f"{stage}.pt", minutes), max(0, available_cores() - _BUSY_CORES)
    forked = "fork" if workers else None  # they share the photos, which are gigabytes
    batches = DataLoader(
        _Batches(make), None, num_workers=workers, pin_memory=device.type == "cuda", multiprocessing_context=forked
    )
    for progress, batch in zip(schedule, batches, strict=False):
        images, *rest = (each.to(device, non_blocking=True) for each in batch)
        with fast_precision(device):
            output = network(images).float()
        optimiser.step(loss := loss_of(output, *rest), progress)
        schedule.note(loss=loss)
    save_trainable(network.cpu(), work / f"{stage}.safetensors")
