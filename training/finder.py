"""Train the face finder: the proposer first, then the refiner on the proposer's own mistakes."""

from pathlib import Path
from random import Random

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from lrface.arrays import Array
from lrface.deep.export import quantise, to_onnx
from lrface.deep.layers import Residual, activated, standardise
from lrface.deep.optimiser import Optimiser, fast_precision
from lrface.imaging import finder
from lrface.imaging.face import Face
from lrface.runtime import open_session
from training import finder_samples as samples
from training import photos

_PROPOSER_STEPS = 7000
_REFINER_STEPS = 11000
_PATCH_SIDES = (12, 16, 20, 24, 32, 40, 48, 48)
_POSITIVES, _NEGATIVES, _SIDEWAYS = 72, 48, 8
_CHECKPOINT_STEPS = 500


class Proposer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            activated(3, 16, 4, 2), activated(16, 32, 4, 2), activated(32, 32), activated(32, 32), nn.Conv2d(32, 4, 1)
        )
        self.layers.get_parameter("4.bias").data[0] = -4  # nearly every cell is background

    def forward(self, image: Tensor) -> Tensor:
        cells: Tensor = self.layers(((image.float() - 128) / 64).permute(0, 3, 1, 2))
        return cells.permute(0, 2, 3, 1)


class Refiner(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            activated(3, 32, 5, 3),
            activated(32, 32),
            activated(32, 64, stride=2),
            Residual(64),
            activated(64, 96, stride=2),
            activated(96, 128, 4, padding=0),
            nn.Conv2d(128, 11, 1),
            nn.Flatten(),
        )

    def forward(self, crops: Tensor) -> Tensor:
        output: Tensor = self.layers(standardise(crops))
        return output


class Recipe:
    def __init__(self, data: Path, work: Path) -> None:
        self.work = work
        self.rng = Random(0)
        self.portraits = samples.pictures(photos.people(data)[0], reduce=2)
        self.scenes = samples.pictures(photos.scenes(data)[0], reduce=1)
        self.peopled_scenes = [scene for scene in self.scenes if scene.sure]

    def _with_face(self) -> samples.Picture:
        return self.rng.choice(self.peopled_scenes if self.rng.random() < 0.05 else self.portraits)

    def _patches(self, side: int) -> tuple[Array, Array]:
        backgrounds = self.rng.choices(self.scenes, k=26) + self.rng.choices(self.portraits, k=6)
        pairs = [samples.proposer_sample(self._with_face(), side, True, self.rng) for _ in range(32)]
        pairs += [samples.proposer_sample(picture, side, False, self.rng) for picture in backgrounds]
        return np.stack([patch for patch, _ in pairs]), np.stack([target for _, target in pairs])

    def proposer(self) -> bytes:
        network = Proposer()
        optimiser = Optimiser(network, rate=5e-3)
        for step in range(_PROPOSER_STEPS):
            patches, target = map(torch.tensor, self._patches(self.rng.choice(_PATCH_SIDES)))
            with fast_precision():
                cells = network(patches).float()
            faces, empty = target[..., 0] == 1, target[..., 0] == 0
            loss = functional.softplus(-cells[faces][:, 0]).sum() + functional.softplus(cells[empty][:, 0]).sum()
            loss = loss / faces.sum() + 2 * functional.l1_loss(cells[faces][:, 1:], target[faces][:, 1:])
            optimiser.step(loss, step / _PROPOSER_STEPS)
            self._checkpoint(network, step, loss)
        graph = to_onnx(network, "image", self._patches(48)[0][:1], {0: "n", 1: "height", 2: "width"})
        torch.save(network.state_dict(), self.work / "Proposer.pt")
        return quantise(graph, (self._patches(48)[0] for _ in range(20)))

    def _mistakes(self, proposer: bytes) -> list[Face]:
        session = open_session(proposer)
        mistakes = []
        for picture in self.scenes + self.portraits[::2]:
            mistakes += [guess for guess in finder.propose(session, picture.pixels)[0] if picture.is_clear(guess)]
        # Upside down, a scene offers new face-like clutter and no upright face.
        for picture in self.scenes:
            for turns in (1, 2, 3):
                if not picture.everyone:
                    mistakes += finder.propose(session, np.ascontiguousarray(np.rot90(picture.pixels, turns)))[0]
        return mistakes

    def refiner(self, proposer: bytes) -> bytes:
        mistakes = self._mistakes(proposer)
        print(f"{len(mistakes)} false proposals", flush=True)
        hardness = torch.ones(len(mistakes))
        network = Refiner()
        optimiser = Optimiser(network, rate=4e-3)
        batches: list[Array] = []
        for step in range(_REFINER_STEPS):
            picks = torch.multinomial(hardness, _NEGATIVES, replacement=True)
            positives = [samples.refiner_positive(self._with_face(), self.rng) for _ in range(_POSITIVES)]
            crops = [crop for crop, _ in positives]
            crops += [samples.refiner_negative(mistakes[pick], self.rng) for pick in picks.tolist()]
            crops += [samples.refiner_sideways(self._with_face(), self.rng) for _ in range(_SIDEWAYS)]
            batches = [*batches[-19:], np.stack(crops)]
            with fast_precision():
                output = network(torch.tensor(batches[-1])).float()
            is_face = (torch.arange(len(crops)) < _POSITIVES).float()
            landmarks = torch.tensor(np.stack([offsets for _, offsets in positives]))
            loss = functional.binary_cross_entropy_with_logits(output[:, 0], is_face)
            loss = loss + 3 * functional.smooth_l1_loss(output[:_POSITIVES, 1:], landmarks, beta=0.05)
            optimiser.step(loss, step / _REFINER_STEPS)
            doubt = output[_POSITIVES : _POSITIVES + _NEGATIVES, 0].detach().sigmoid()
            hardness[picks] = 0.5 * hardness[picks].clamp(max=0.3) + 0.5 * doubt.clamp(0.02, 0.5)
            self._checkpoint(network, step, loss)
        torch.save(network.state_dict(), self.work / "Refiner.pt")
        return quantise(to_onnx(network, "crops", batches[0][:1], {0: "n"}), batches)

    def _checkpoint(self, network: nn.Module, step: int, loss: Tensor) -> None:
        if step % _CHECKPOINT_STEPS == 0:
            torch.save(network.state_dict(), self.work / f"{type(network).__name__}.pt")
            print(f"{type(network).__name__} step {step} loss {loss.item():.3f}", flush=True)


def train(data: Path, work: Path, models: Path) -> None:
    torch.manual_seed(0)
    recipe = Recipe(data, work)
    proposer = recipe.proposer()
    (models / "finder-proposer.onnx").write_bytes(proposer)
    (models / "finder-refiner.onnx").write_bytes(recipe.refiner(proposer))
