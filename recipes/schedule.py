"""A training that runs for a set time in all, over as many runs as that takes."""

import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import save_file
from torch import Tensor, nn

_CHECKPOINT_SECONDS = 60


class Schedule:
    """Goes on from the checkpoint, if there is one."""

    def __init__(self, network: nn.Module, checkpoint: Path, minutes: float) -> None:
        self._network, self._checkpoint, self._allowed = network, checkpoint, 60 * minutes
        self._device = next(network.parameters()).device
        self._figures: dict[str, list[Tensor]] = defaultdict(list)
        self.seconds, self.steps = 0.0, 0
        if checkpoint.exists():
            saved = torch.load(checkpoint, map_location=self._device)
            network.load_state_dict(saved["weights"])
            self.seconds, self.steps = saved["seconds"], saved["steps"]
        torch.manual_seed(self.steps)

    def __iter__(self) -> Iterator[float]:
        """The progress before each step, from 0 to 1. On a CPU, only the time that this process gets counts.

        On a GPU a run's first step does not, since it compiles.
        """
        clock = time.process_time if self._device.type == "cpu" else time.monotonic
        saved_at = self.seconds
        if self._device.type == "cuda" and self.seconds < self._allowed:
            yield self.seconds / self._allowed
        while self.seconds < self._allowed:
            begun = clock()
            yield self.seconds / self._allowed
            self.seconds, self.steps = self.seconds + clock() - begun, self.steps + 1
            if self.seconds >= min(saved_at + _CHECKPOINT_SECONDS, self._allowed):
                self._save()
                saved_at = self.seconds

    def note(self, **figures: Tensor) -> None:
        """Their means are printed with each checkpoint."""
        for name, value in figures.items():
            self._figures[name].append(value.detach().float().mean())

    def _save(self) -> None:
        draft = self._checkpoint.with_suffix(".next")
        torch.save({"weights": self._network.state_dict(), "seconds": self.seconds, "steps": self.steps}, draft)
        draft.replace(self._checkpoint)
        means = (f"{name} {np.mean(torch.stack(values).tolist()):.3f}" for name, values in self._figures.items())
        print(
            f"{self._checkpoint.stem} {self.seconds / self._allowed:.1%}",
            f"{self.steps} steps",
            *means,
            sep=", ",
            flush=True,
        )
        self._figures.clear()


def save_trainable(network: nn.Module, file: Path) -> None:
    weights = network.state_dict().items()
    save_file({name: (each.half() if each.ndim > 1 else each).cpu().contiguous() for name, each in weights}, file)
