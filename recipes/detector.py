"""Train the face detector, going on from the shipped weights: each stage on the mistakes of those before it."""

from collections.abc import Sequence
from pathlib import Path
from random import Random

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from lrface.recognition import shipped
from lrface.runtime import open_session
from lrface.training.neural.export import quantise, served_graph, to_onnx
from lrface.vision import detector, scanning
from lrface.vision.face import SIDE, Face
from recipes import crowds, detector_doubts, photos, spotter
from recipes import detector_samples as samples
from recipes.detector_fitting import Batch, fit
from recipes.detector_networks import Context, Proposer, Refiner
from recipes.detector_samples import Positive, Scene
from recipes.face_sets import FaceSets

_PROPOSER_SHARE, _SPOTTER_SHARE, _REFINER_SHARE, _SETTLERS_SHARE = 0.05, 0.65, 0.18, 0.12  # of the time
_JUDGE_SHARE = 0.68  # of the settlers'
_PATCH_SIDES = (12, 16, 20, 24, 32, 40, 48, 48, 48, 48)
_TIGHT_UP_TO_PX = 20  # a larger patch that one face filled would be seen at the next level
_PATCHES = 64  # with a face, and as many without
_POSITIVES, _NEGATIVES, _SIDEWAYS, _PIECES = 144, 84, 8, 20
# Of the positives. The rest are tight crops.
_SMALL_CROWD_SHARE, _LARGE_CROWD_SHARE, _PORTRAIT_SHARE = 0.22, 0.22, 0.36
_LARGE_FROM_PX = 28
_PROFILE_ODDS = 4
_PLACING_WEIGHT = 12  # precise landmarks on tiny faces are worth several points of recognition
_TEMPTING_LOGIT = -3
_LEAST_HARDNESS, _MOST_HARDNESS = 0.01, 0.4


class Recipe:
    def __init__(self, data: Path, sets: FaceSets, work: Path) -> None:
        self._sets, self._work = sets, work
        self.portraits = [Scene.of_photo(photo) for photo in photos.people(data)[0]]
        self.scenes = samples.training_scenes(data, work)
        in_crowds = samples.by_odds(samples.positives(self.scenes))
        self._small = [(scene, row) for scene, row in in_crowds if scene.sizes[row] < _LARGE_FROM_PX]
        self._large = [(scene, row) for scene, row in in_crowds if scene.sizes[row] >= _LARGE_FROM_PX]
        self._portraits = samples.positives(self.portraits)
        tight = sets.split()[0] & ~np.isin(sets.source, ("lfw", "wider"))
        self._crops = np.arange(len(tight)).repeat(tight * np.where(sets.source == "cfp-profile", _PROFILE_ODDS, 1))

    def positive(self, rng: Random, tight: bool = True) -> Positive:
        shares = (_SMALL_CROWD_SHARE, _LARGE_CROWD_SHARE, _PORTRAIT_SHARE)
        if tight and rng.random() > sum(shares):
            return Scene.of_crop(self._sets, int(self._crops[rng.randrange(len(self._crops))])), 0
        return rng.choice(rng.choices((self._small, self._large, self._portraits), shares)[0] or self._portraits)

    def _clear_piece(self, rng: Random) -> Face:
        while not (scene := rng.choice(self.scenes)).is_clear(piece := samples.piece(scene, rng)):
            pass
        return piece

    def proposer(self, minutes: float) -> bytes:
        mistakes = self._mistakes(shipped.detector_graph("proposer"), self.scenes[::2])

        def anywhere(rng: Random) -> tuple[Scene, Face]:
            scene = rng.choice(self.scenes if rng.random() < 0.9 else self.portraits)
            height, width = scene.pixels.shape[:2]
            centre = complex(rng.uniform(0, width), rng.uniform(0, height))
            return scene, Face.around(scene.pixels, centre, scanning.ANCHOR_PX * 2 ** rng.randrange(4) / SIDE)

        def patches(rng: Random) -> Batch:
            side = rng.choice(_PATCH_SIDES)
            positives = (self.positive(rng, side <= _TIGHT_UP_TO_PX) for _ in range(_PATCHES))
            places = [(scene, scene.faces[row]) for scene, row in positives]
            places += [rng.choice(mistakes) if mistakes and rng.random() < 0.6 else anywhere(rng) for _ in places]
            return tuple(
                map(np.stack, zip(*(samples.proposer_sample(*each, side, rng) for each in places), strict=True))
            )

        def loss_of(cells: Tensor, target: Tensor) -> Tensor:
            faces, empty = target[..., 0] == 1, target[..., 0] == 0
            loss = functional.softplus(-cells[faces][:, 0]).sum() + functional.softplus(cells[empty][:, 0]).sum()
            return loss / faces.sum() + functional.l1_loss(cells[faces][:, 1:], target[faces][:, 1:])

        fit("proposer", network := Proposer(), patches, loss_of, self._work, minutes)
        examples = [patches(Random(seed))[0] for seed in range(40)]
        return quantise(to_onnx(network, "image", examples[0][:1], {0: "n", 1: "height", 2: "width"}), examples)

    def _mistakes(self, proposer: bytes, scenes: Sequence[Scene]) -> list[tuple[Scene, Face]]:
        session, mistakes = open_session(proposer), []
        for scene in scenes:
            likely, weak = detector.propose(session, scanning.pyramid(scene.pixels))
            mistakes += [(scene, face) for face, _ in likely + weak if scene.is_clear(face)]
        return mistakes

    def refiner(self, proposer: bytes, minutes: float) -> bytes:
        proposed = self._mistakes(proposer, self.scenes + self.portraits[::4])
        mistakes = [guess for _, guess in proposed]
        refined = shipped.detector().refined(list(map(detector.Guess, mistakes)))
        hardness = [each.logit for each in refined]
        # The second pass sees a mistake as the first has placed it, to look as like a face as it can.
        for (scene, _), each in zip(proposed, refined, strict=True):
            if each.logit > _TEMPTING_LOGIT and scene.is_clear(each.face):
                mistakes.append(each.face)
                hardness.append(each.logit)
        print(f"{len(mistakes)} false proposals", flush=True)
        odds = torch.tensor(hardness).sigmoid().clamp(_LEAST_HARDNESS, _MOST_HARDNESS).share_memory_()

        def crops(rng: Random) -> Batch:
            picks = torch.multinomial(odds, _NEGATIVES, replacement=True).numpy()
            positives = [self.positive(rng) for _ in range(_POSITIVES)]
            images, offsets = map(list, zip(*(samples.refiner_positive(*each, rng) for each in positives), strict=True))
            images += [samples.refiner_negative(mistakes[pick], rng) for pick in picks]
            clear = [(scene, row) for scene, row in positives if scene.precision[row] == 1] or positives
            images += [samples.refiner_sideways(*each, rng) for each in rng.choices(clear, k=_SIDEWAYS)]
            # Without these, the streaks around a tight crop would pass for a sign of a face.
            images += [samples.refiner_negative(self._clear_piece(rng), rng, tight=True) for _ in range(_PIECES)]
            precision = np.array([scene.precision[row] for scene, row in positives], np.float32)
            return np.stack(images), np.stack(offsets), precision, picks

        def loss_of(output: Tensor, landmarks: Tensor, precision: Tensor, picks: Tensor) -> Tensor:
            doubt = output[_POSITIVES : _POSITIVES + _NEGATIVES, 0].detach().sigmoid().cpu()
            odds[picks.cpu()] = odds[picks.cpu()].lerp(doubt.clamp(_LEAST_HARDNESS, _MOST_HARDNESS), 0.5)
            is_face = (torch.arange(len(output), device=output.device) < _POSITIVES).float()
            errors = functional.smooth_l1_loss(output[:_POSITIVES, 1:], landmarks, reduction="none", beta=0.05)
            placing = _PLACING_WEIGHT * (errors.mean(dim=1) * precision**2).mean()
            return functional.binary_cross_entropy_with_logits(output[:, 0], is_face) + placing

        fit("refiner", network := Refiner(), crops, loss_of, self._work, minutes)
        return served_graph(network, [crops(Random(seed))[0] for seed in range(16)])

    def settlers(self, earlier: dict[str, bytes], minutes: float) -> dict[str, bytes]:
        """The judge and the context network."""
        doubts, graphs = detector_doubts.Doubts(shipped.cascade(**earlier), self.scenes), {}
        for stage, network, make, loss_of, share in (
            ("judge", Refiner(outputs=1), doubts.for_judge, detector_doubts.judge_loss, _JUDGE_SHARE),
            ("context", Context(), doubts.for_context, detector_doubts.context_loss, 1 - _JUDGE_SHARE),
        ):
            fit(stage, network, make, loss_of, self._work, minutes * share)
            graphs[stage] = served_graph(network, [make(Random(seed))[0] for seed in range(16)])
        return graphs


def train(data: Path, sets: FaceSets, work: Path, minutes: float) -> None:
    recipe = Recipe(data, sets, work)
    graphs = {"proposer": recipe.proposer(minutes * _PROPOSER_SHARE)}
    graphs["spotter"] = spotter.train(recipe.scenes, work, minutes * _SPOTTER_SHARE)
    graphs["refiner"] = recipe.refiner(graphs["proposer"], minutes * _REFINER_SHARE)
    graphs |= recipe.settlers(graphs, minutes * _SETTLERS_SHARE)
    for stage, graph in graphs.items():
        (work / f"detector-{stage}.onnx").write_bytes(graph)
    weights = detector_doubts.weights(shipped.cascade(**graphs), map(Scene.of_crowd, crowds.labelled(work)[1]))
    (work / shipped.CLUE_WEIGHTS).write_text(weights.model_dump_json(indent=2) + "\n")
