"""Teach the three embedding networks by EdgeFace, on the same views, going on from the shipped weights."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from lrface.training.neural.distil import losses
from lrface.training.neural.networks import DESIGNS, Student
from lrface.training.neural.optimiser import Optimiser, best_device, fast_precision
from lrface.training.neural.views import Sizes, views
from recipes.depth_hints import DepthHints
from recipes.face_sets import FaceSets
from recipes.fine_network import Fine
from recipes.sampler import Sampler
from recipes.schedule import Schedule, save_trainable
from recipes.teacher import DEPTH_WIDTHS, THIRD_STAGE, compiled

CHECKPOINT = "students.pt"
NETWORKS = (*DESIGNS, "fine")


class _Pace(NamedTuple):
    labelled: int  # faces at a time
    views: int  # a step
    rate: float
    shipped_share: float  # of the weights that are saved


# A CPU's run is short. At a high rate it would forget more than it learns, and its mean with the start beats both.
_PACES = {"cpu": _Pace(256, 128, 3e-4, 0.35), "cuda": _Pace(8192, 2048, 4e-3, 0)}
_VIEWS_EACH = 2
_SIZES = Sizes(sharp_share=0.25)
# The light network sees the smaller half of a step's views and the fine one the larger, and one in so many of the rest.
_SPARSE = 4
_HINTED_SHARE = 0.125  # of a step's views, the largest
_TYPICAL = 1024  # faces, to whiten the hints by
_BEST_COSINE = 0.85  # with the target: what counts as a quality of 1


class Lesson(NamedTuple):
    """A step's views, the smallest first."""

    crops: Tensor
    targets: Tensor
    negatives: Tensor
    hints: Tensor  # of the original, for the light and heavy networks
    hints_fit: Tensor  # a mask of the faces that were neither mirrored nor turned
    depth_hints: list[Tensor]  # of the last views, for the fine network


class Lessons:
    def __init__(self, sampler: Sampler, pace: _Pace) -> None:
        self._sampler, self._pace = sampler, pace
        typical = views(sampler.batch(max(_TYPICAL, pace.labelled)).faces, sizes=Sizes(sharp_share=1)).crops
        self._depth_hints = DepthHints(sampler.teacher, typical[-_TYPICAL:])

    def __iter__(self) -> Iterator[Lesson]:
        """From one batch of fresh faces."""
        negatives, batch = self._sampler.negatives, self._sampler.batch(self._pace.labelled)
        hinted = round(self._pace.views * _HINTED_SHARE)
        for _ in range(_VIEWS_EACH):
            crops, sizes_px, same_pose = views(batch.faces, sizes=_SIZES)
            fit = same_pose & batch.targets.any(dim=1)
            steps = torch.randperm(len(crops), device=crops.device).view(-1, self._pace.views)
            steps = steps.gather(1, sizes_px[steps].argsort(stable=True))
            depths = (each.split(hinted) for each in self._depth_hints(crops[steps[:, -hinted:].flatten()]))
            for rows, *depth_hints in zip(steps, *depths, strict=True):
                yield Lesson(crops[rows], batch.targets[rows], negatives, batch.hints[rows], fit[rows], depth_hints)


class Losses(NamedTuple):
    light: Tensor
    heavy: Tensor
    fine: Tensor
    hints: Tensor
    depth_hints: Tensor  # one for each depth

    def total(self, progress: float) -> Tensor:
        """Hints lead at first, and give way to the answers."""
        early = (1 - progress) ** 2
        hinted = (2 * early + 0.2) * self.hints + (3 * early + 0.3) * self.depth_hints.sum()
        return self.light / 2 + self.heavy + self.fine + hinted


class Students(nn.Module):
    """The three networks, with what they need only to learn."""

    def __init__(self, device: torch.device) -> None:
        super().__init__()
        self.light, self.heavy, self.fine = Student.shipped("light"), Student.shipped("heavy"), Fine.shipped()
        width = DEPTH_WIDTHS[THIRD_STAGE]
        self.hinters = nn.ModuleList(nn.Conv2d(design.widths[1], width, 1) for design in DESIGNS.values())
        for parameter in self.hinters.parameters():
            nn.init.zeros_(parameter)
        self.to(device)
        self._light, self._heavy = compiled(self.light.stages, device), compiled(self.heavy.stages, device)
        self._fine, self._losses = compiled(self.fine.depths, device), compiled(losses, device)

    def forward(self, lesson: Lesson) -> Losses:
        crops, targets, count = lesson.crops, lesson.targets, len(lesson.crops)
        every = torch.arange(count, device=crops.device)
        lower, upper = every.chunk(2)
        smaller, larger = torch.cat([lower, upper[::_SPARSE]]), torch.cat([lower[::_SPARSE], upper])
        with fast_precision(crops.device):
            middles, (light, heavy) = zip(self._light(crops[smaller]), self._heavy(crops), strict=True)
            guesses = [hinter(middle) for hinter, middle in zip(self.hinters, middles, strict=True)]
            depths, fine = self._fine(crops[larger])
            depth_guesses = self.fine.guessed_hints([maps[-len(lesson.depth_hints[0]) :] for maps in depths])
        errors = [
            (((guess.float() - lesson.hints[rows]) ** 2).mean(dim=(1, 2, 3)) * lesson.hints_fit[rows]).mean()
            for guess, rows in zip(guesses, (smaller, every), strict=True)
        ]
        depth_errors = map(functional.mse_loss, map(Tensor.float, depth_guesses), lesson.depth_hints, strict=True)
        # The heavy network's answer holds only what a small face can show, so it is the less noisy target.
        agreement = functional.cosine_similarity(light[:, :-1].float(), heavy[smaller, :-1].detach().float())
        light, heavy, fine = (
            self._losses(output, wanted, lesson.negatives, _BEST_COSINE)
            for output, wanted in ((light, targets[smaller]), (heavy, targets), (fine, targets[larger]))
        )
        return Losses(
            light=(light + (1 - agreement) * targets[smaller].any(dim=1)).mean(),
            heavy=heavy.mean(),
            fine=fine.mean(),
            hints=torch.stack(errors).sum(),
            depth_hints=torch.stack(list(depth_errors)),
        )


def train(data: Path, sets: FaceSets, checkpoint: bytes, work: Path, minutes: float) -> None:
    device = best_device()
    students, pace = Students(device), _PACES[device.type]
    shipped = {name: weights.clone() for name, weights in students.state_dict().items()}
    schedule = Schedule(students, work / CHECKPOINT, minutes)
    lessons = Lessons(Sampler(data, sets, checkpoint, schedule.steps, device), pace)
    optimiser = Optimiser(students, pace.rate)
    for progress in schedule:
        for lesson in lessons:
            loss = students(lesson)
            optimiser.step(loss.total(progress), progress)
            schedule.note(**loss._asdict())
    for name, weights in students.state_dict().items():
        if weights.is_floating_point():
            weights.lerp_(shipped[name], pace.shipped_share)
    for name in NETWORKS:
        save_trainable(students.get_submodule(name), work / f"{name}.safetensors")
