import os
from dataclasses import replace

import numpy as np
import pytest

if not os.environ.get("CI"):  # where a missing PyTorch is a failure
    pytest.importorskip("torch")

from lrface.recognition.graphs import require_plain
from lrface.recognition.mapping import unit
from lrface.vision import camera
from recipes import adapter, calibration, face_sets, pack, photos


def test_whoever_is_scored_is_neither_trained_nor_calibrated_on(sets):
    training, held_out = sets.split()
    assert set(sets.source[training | held_out]) - {"lfw-cal"} == set(face_sets.SHARES) - {"cfp-profile"}
    assert not (training & held_out).any()
    assert sorted(sets.source[~training & ~held_out]) == ["cfp-frontal", "dev", "fairface", "wider"]
    assert not sets.odds(training)[~training].any()


def test_a_pack_holds_training_faces_alone_and_stands_for_the_labelled_sets(data, sets, tmp_path):
    pack.pack(data, sets, 1000, tmp_path / "pack.zip")
    pack.unpack(tmp_path / "pack.zip", tmp_path / "work")
    unpacked, training = face_sets.FaceSets.open(tmp_path / "work"), sets.split()[0]
    assert unpacked.person.tolist() == sets.person[training].tolist()
    assert unpacked.vectors == pytest.approx(sets.vectors[training], abs=1e-3)
    assert np.abs(unpacked.crops.astype(int) - sets.crops[training]).mean() < 4
    assert photos.scenes(tmp_path / "work")[0]


def test_tuning_brings_small_faces_nearer_to_their_large_ones(sets, teacher, tmp_path, time_for):
    adapter.train(sets, teacher.checkpoint, teacher, tmp_path, time_for(steps=10))
    require_plain(graph := adapter.graph(teacher.checkpoint, tmp_path))
    tuned = replace(teacher, adapter=replace(teacher.adapter, graph=graph))
    small = [camera.shrunken(sets.face(row), 14) for row in range(24)]
    before, after = (np.sum(embed(small) * sets.vectors[:24]) / 24 for embed in (tuned.embed, tuned.embed_probes))
    assert after > before + 0.05
    assert tuned.embed(small) == pytest.approx(teacher.embed(small), abs=1e-5)


def test_whitening_takes_away_what_a_whole_group_shares():
    rng = np.random.default_rng(0)
    vectors = unit(rng.normal(size=(3000, 64)) + np.outer(np.arange(3000) < 600, np.eye(64)[0] * 8))
    group, rest = vectors[:600], vectors[600:]
    whitened = calibration.normaliser(vectors, whitening_power=1).whitened
    assert np.mean(group @ group.T) > 0.45 > 0.2 > np.mean(whitened(group) @ whitened(group).T)
    assert np.mean(np.sum(whitened(rest) * rest, axis=1)) > 0.98
