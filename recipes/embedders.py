"""Teach both embedding networks by EdgeFace, on the same batches, going on from the shipped weights."""

from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

from lrface.training.neural.distil import losses
from lrface.training.neural.networks import DESIGNS, Student
from lrface.training.neural.optimiser import Optimiser, best_device, fast_precision
from lrface.training.neural.views import Sizes, views
from recipes.face_sets import FaceSets
from recipes.sampler import Sampler
from recipes.schedule import Schedule, save_trainable
from recipes.teacher import HINT_WIDTH

CHECKPOINT = "students.pt"
_RATE = {"cpu": 5e-4, "cuda": 4e-3}  # a short run at a high rate forgets more than it learns
_FACES = {"cpu": 256, "cuda": 4096}  # labelled at a time; each step sees half of them
_SHIPPED_SHARE = {"cpu": 0.35, "cuda": 0}  # after a short run, a mean with the start beats both
_VIEWS_EACH = 3
_SIZES = Sizes(sharp_share=0.28)
_LIGHT_SHARE = 0.625  # of a step's views, the smallest
_BEST_COSINE = 0.85  # with the target: what counts as a quality of 1


class Students(nn.Module):
    """Both students, with what they need only to learn."""

    def __init__(self) -> None:
        super().__init__()
        self.light, self.heavy = Student.shipped("light"), Student.shipped("heavy")
        self.hinters = nn.ModuleList(nn.Conv2d(design.widths[1], HINT_WIDTH, 1) for design in DESIGNS.values())
        for parameter in self.hinters.parameters():
            nn.init.zeros_(parameter)

    def forward(self, crops: Tensor, hint_weights: Tensor, targets: Tensor, hints: Tensor, negatives: Tensor) -> Tensor:
        """The losses of the light network, the heavy one and the hints. The smallest faces come first."""
        few = round(len(crops) * _LIGHT_SHARE)
        with fast_precision(crops.device):
            middles, (light, heavy) = zip(self.light.stages(crops[:few]), self.heavy.stages(crops), strict=True)
            guesses = [hinter(middle) for hinter, middle in zip(self.hinters, middles, strict=True)]
        errors = [((guess.float() - hints[: len(guess)]) ** 2).mean(dim=(1, 2, 3)) for guess in guesses]
        hinted = torch.stack([(error * hint_weights[: len(error)]).mean() for error in errors]).sum()
        # The heavy network's answer holds only what a small face can show, so it is the less noisy target.
        agreement = functional.cosine_similarity(light[:, :-1].float(), heavy[:few, :-1].detach().float())
        own = losses(light, targets[:few], negatives, _BEST_COSINE) + (1 - agreement) * targets[:few].any(dim=1)
        return torch.stack([own.mean() / 2, losses(heavy, targets, negatives, _BEST_COSINE).mean(), hinted])


def train(data: Path, sets: FaceSets, checkpoint: bytes, work: Path, minutes: float) -> None:
    device = best_device()
    students, count = Students().to(device), _FACES[device.type]
    schedule = Schedule(students, work / CHECKPOINT, minutes)
    sampler = Sampler(data, sets, checkpoint, schedule.steps, device)
    optimiser = Optimiser(students, _RATE[device.type])
    for progress in schedule:
        negatives, batch = sampler.negatives, sampler.batch(count)
        hint_weights = batch.targets.any(dim=1) * (2 * (1 - progress) ** 2 + 0.2)
        for _ in range(_VIEWS_EACH):
            for rows in torch.randperm(count, device=device).chunk(2):
                crops, sizes_px, same_pose = views(batch.faces.take(rows), sizes=_SIZES)
                order = sizes_px.argsort()
                own = rows[order]
                weights = hint_weights[own] * same_pose[order]
                loss = students(crops[order], weights, batch.targets[own], batch.hints[own], negatives)
                optimiser.step(loss.sum(), progress)
                schedule.note(light=loss[0], heavy=loss[1], hints=loss[2])
    for name in DESIGNS:
        student, before = students.get_submodule(name), Student.shipped(name).to(device).state_dict()
        for key, weights in student.state_dict().items():
            if weights.is_floating_point():
                weights.lerp_(before[key], _SHIPPED_SHARE[device.type])
        save_trainable(student, work / f"{name}.safetensors")
