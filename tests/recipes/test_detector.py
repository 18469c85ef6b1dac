"""The shipped detector is the judge: the recipe's labels must mean what serving reads from the networks."""

import os
from random import Random

import numpy as np
import pytest

from lrface.recognition import shipped
from lrface.runtime import open_session
from lrface.vision import detector
from lrface.vision.scanning import STRIDE

if not os.environ.get("CI"):  # where a missing PyTorch is a failure
    pytest.importorskip("torch")

import torch

from recipes import crowds, detector_doubts, photos, spotter
from recipes import detector_samples as samples
from recipes.detector import Recipe


@pytest.fixture(scope="module")
def recipe(data, sets, work):
    torch.manual_seed(0)
    return Recipe(data, sets, work)


def output_of(graph, images):
    session = open_session(graph)
    return session.run(None, {session.get_inputs()[0].name: np.array(images)})[0]


def test_the_proposers_targets_are_where_it_finds_faces(recipe):
    rng = Random(0)
    pairs = [samples.proposer_sample(each, each.faces[0], 32, rng) for each in recipe.portraits * 2]
    patches, targets = zip(*pairs, strict=True)
    cells, targets = output_of(shipped.detector_graph("proposer"), patches), np.array(targets)
    faces, background = targets[..., 0] == 1, targets[..., 0] == 0
    assert np.mean(cells[faces][:, 0] > 0) > 0.7
    assert np.mean(cells[background][:, 0] > 0) < 0.02
    assert np.abs(cells - targets)[faces][:, 1:].mean() < 0.5 * np.abs(targets[faces][:, 1:]).mean()


def test_the_spotters_targets_are_where_it_finds_faces(recipe):
    rng = Random(0)
    pairs = [spotter.sample(scene, scene.faces[row], 128, rng) for scene, row in samples.positives(recipe.scenes) * 8]
    patches, targets = zip(*pairs, strict=True)
    cells, targets = output_of(shipped.detector_graph("spotter"), patches), np.array(targets)
    assert cells.shape[1:3] == (128 // STRIDE,) * 2
    faces, background = targets[..., 0] == 1, (targets[..., 0] == 0) & (targets[..., -1] > 0)
    assert np.mean(cells[faces][:, 0] > 0) > 0.7
    assert np.mean(cells[background][:, 0] > 0) < 0.002
    places, wanted = cells[faces][:, 1:], targets[faces][:, 1:-1]
    assert np.abs(places - wanted).mean() < 0.5 * np.abs(wanted).mean()


def test_the_refiners_landmarks_are_right_on_mirrored_faces_and_tight_crops_too(recipe):
    rng = Random(0)
    crops, offsets = zip(*(samples.refiner_positive(*recipe.positive(rng), rng) for _ in range(200)), strict=True)
    errors = np.abs(output_of(shipped.detector_graph("refiner"), crops)[:, 1:] - offsets).mean(axis=1)
    assert np.quantile(errors, 0.8) < 0.6 * np.abs(offsets).mean()


def test_a_crowds_landmarks_count_by_size_and_scored_people_and_specks_are_ignored(work):
    ((crowd,), ()) = crowds.labelled(work)
    large, small, scored, speck = crowd.precision
    assert large == 1 > small > 0
    assert scored == speck == crowds.IGNORED
    found = shipped.detector().find(photos.read(crowd.path))
    assert min(np.abs(each.points - crowd.points[0]).max() for each in found) < 6


def test_a_face_on_its_side_is_no_face(recipe):
    rng = Random(0)
    crops = [samples.refiner_sideways(each, 0, rng) for each in recipe.portraits]
    assert np.mean(output_of(shipped.detector_graph("refiner"), crops)[:, 0] < 0) > 0.8


def test_the_judge_tells_heads_from_what_tempts_the_proposer(recipe):
    rng, graph = Random(0), shipped.detector_graph("judge")
    mistakes = [face for _, face in recipe._mistakes(shipped.detector_graph("proposer"), recipe.scenes)]
    heads, others = (
        output_of(graph, [samples.CLOSE.sample(samples.CLOSE.patch(face), rng) for face in faces])[:, 0]
        for faces in ([each.faces[0] for each in recipe.portraits], mistakes)
    )
    assert np.mean(heads[:, None] > others) > 0.9


def test_all_stages_train_into_graphs_that_take_the_shipped_ones_place(recipe, monkeypatch, time_for, tmp_path):
    monkeypatch.setattr(detector, "_SURE_LOGIT", 99)  # these few faces are all clear
    monkeypatch.setattr(detector_doubts, "_EASY_LOGIT", 99)
    proposer, refiner = map(shipped.detector_graph, ("proposer", "refiner"))
    graphs = {"proposer": recipe.proposer(time_for(steps=2)), "refiner": recipe.refiner(proposer, time_for(steps=2))}
    graphs["spotter"] = spotter.train(recipe.scenes, tmp_path, time_for(steps=2))
    graphs |= recipe.settlers({"proposer": proposer, "refiner": refiner}, time_for(steps=4))
    assert graphs.keys() == set(detector.Stages._fields)
    for stage, graph in graphs.items():
        shape = (1, 90, 130, 3) if stage in ("proposer", "spotter") else (5, 48, 48, 3)
        images = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
        output = output_of(graph, images)
        assert output.shape == output_of(shipped.detector_graph(stage), images).shape
        assert np.isfinite(output).all()


def test_the_clues_weights_tell_faces_from_the_rest(recipe, monkeypatch):
    monkeypatch.setattr(detector, "_SURE_LOGIT", 99)
    monkeypatch.setattr(detector, "_KEEP_LOGIT", -99)
    monkeypatch.setattr(detector, "_PROPOSE_LOGIT", -5)
    weights = detector_doubts.weights(shipped.detector(), recipe.scenes)
    face, wall = weights.logits(np.array([[8, 4, 2, 3, 0], [-8, -4, -2, -3, 0]]))
    assert face > detector.FACE_LOGIT > wall


def test_a_tight_piece_of_a_scene_is_no_face(recipe):
    rng, empty = Random(0), [scene for scene in recipe.scenes if not len(scene.points)]
    crops = [samples.refiner_negative(samples.piece(scene, rng), rng, tight=True) for scene in empty * 30]
    assert np.mean(output_of(shipped.detector_graph("refiner"), crops)[:, 0] < 0) > 0.95
