"""What the networks are trained on must be what they are later served."""

import os
from dataclasses import replace
from random import Random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lrface.evaluation.dataset import Dataset, Sample
from lrface.recognition import shipped
from lrface.vision import camera
from lrface.vision.camera_parameters import SURVEILLANCE_CAMERA
from lrface.vision.face import TEMPLATE, Face
from tests.support.faces import PEOPLE, picture

if not os.environ.get("CI"):  # where a missing PyTorch is a failure
    pytest.importorskip("torch")

import torch

from lrface.training.neural import jpeg, poses
from lrface.training.neural.blends import MARGIN, REACH, Blender, FaceBatch
from lrface.training.neural.distil import losses
from lrface.training.neural.networks import INPUT
from lrface.training.neural.site_sampler import SiteSampler
from lrface.training.neural.tensors import as_pixels, places
from lrface.training.neural.views import Sizes, views


@pytest.fixture(scope="module")
def detected():
    return [shipped.detector().find(np.asarray(picture(person)))[0] for person in PEOPLE[:16]]


@pytest.fixture
def faces(detected):
    torch.manual_seed(0)
    return FaceBatch.of([each.face for each in detected], [each.points for each in detected])


def embedded(crops, margin=0.0):
    return shipped.network().embed(
        [Face.from_crop(crop, margin) for crop in crops.numpy()], [shipped.network().settings.plans.large] * len(crops)
    )


@given(st.integers(30, 95), st.integers(0, 15))
def test_batched_jpeg_loses_what_a_real_encoder_loses(quality, number):
    tint = np.linspace([1, 0.8, 0.5], [0.6, 0.9, 1], 64)
    pixels = (np.asarray(picture(PEOPLE[number]).resize((64, 64))) * tint).astype(np.uint8)
    real = camera.compress(pixels, quality).astype(int)
    made = as_pixels(jpeg.compressed(torch.tensor(pixels).permute(2, 0, 1)[None].float(), torch.tensor([quality])))
    assert np.abs(made[0].numpy() - real).mean() < 0.65 * np.abs(pixels - real).mean()


def test_some_views_are_the_aligned_crops_that_are_served(detected, faces):
    seen = views(faces.take(torch.zeros(400, dtype=int)))
    rows = seen.same_pose & (seen.sizes_px % 1 == 0) & (seen.sizes_px < INPUT)
    errors = [
        np.abs(camera.shrunken(detected[0].face, int(size)).crop(INPUT) - crop.numpy().astype(int)).mean()
        for crop, size in zip(seen.crops[rows], seen.sizes_px[rows], strict=True)
    ]
    assert np.quantile(errors, 0.25) < 1


def test_views_are_sharp_or_of_the_sizes_asked_for(faces):
    sizes = Sizes(sharp_share=0.5, least_px=17, usual_px=24, most_px=40)
    seen = views(faces.take(torch.arange(16).repeat(16)), sizes=sizes).sizes_px
    small = seen[seen != INPUT]
    assert len(small) / len(seen) == pytest.approx(0.5, abs=0.1)
    assert 17 <= small.min() < 20 < 33 < small.max() <= 40


@pytest.mark.parametrize("grey_share", [0, 0.5, 1])
def test_both_simulators_follow_the_same_parameters(detected, grey_share):
    parameters = replace(SURVEILLANCE_CAMERA, grey_share=grey_share, relit_share=0)
    face = replace(detected[0].face, pixels=(detected[0].face.pixels * [1, 0.7, 0.4]).astype(np.uint8))
    rng = Random(0)
    torch.manual_seed(0)
    one_by_one = np.array([camera.snapshot(face, 20, rng, parameters).crop(INPUT) for _ in range(200)])
    seen = views(FaceBatch.of([face] * 200), parameters)
    for crops in (one_by_one, seen.crops[seen.sizes_px % 1 != 0].numpy()):  # clean views have whole sizes
        assert np.mean(np.ptp(crops, axis=3).mean(axis=(1, 2)) < 3) == pytest.approx(grey_share, abs=0.12)


def test_views_keep_who_it_is(faces):
    rows = torch.arange(16).repeat(8)
    people = embedded(as_pixels(faces.images.float()), MARGIN).vectors
    assert np.mean((embedded(views(faces.take(rows)).crops).vectors @ people.T).argmax(axis=1) == rows.numpy()) > 0.85


def test_blends_are_faces_of_new_people(faces):
    people = embedded(as_pixels(faces.images.float()), MARGIN).vectors
    blends = embedded(as_pixels(Blender(faces, PEOPLE[:16]).blend(64).images.float()), MARGIN)
    assert np.median(blends.quality) > 0.6
    assert np.median((blends.vectors @ people.T).max(axis=1)) < 0.75


def test_a_sites_batch_pairs_each_crop_with_its_own_target(detected):
    torch.manual_seed(0)
    large = [Sample(person, each.face) for person, each in zip(PEOPLE, detected, strict=False)]
    small = [sample._replace(face=camera.snapshot(sample.face, 24, Random(0))) for sample in large[:4]]
    crops, targets = SiteSampler(Dataset(large, small), None).batch()
    is_face = targets.any(dim=1).numpy()
    cosines = (embedded(crops).vectors @ targets.numpy().T)[is_face]
    assert (~is_face).sum() == 2
    assert np.mean(cosines[:, is_face].diagonal() == cosines.max(axis=1)) > 0.7


def test_a_turned_head_faces_right_and_is_aligned_again(faces):
    points = poses.turned(faces, REACH).points
    assert (points[:, 2, 0] > points[:, :2, 0].mean(dim=1)).all()
    assert torch.allclose(points.mean(dim=1), places(TEMPLATE).mean(dim=0), atol=1e-3)


def test_the_loss_wants_the_target_and_an_honest_quality():
    target, negative = torch.eye(128)[:2]

    def loss(vector, logit, wanted):
        return losses(torch.cat([vector, torch.tensor([logit])])[None], wanted[None], negative[None]).item()

    assert loss(target, 9.0, target) == pytest.approx(0, abs=1e-3)
    assert loss(target, 9.0, target) < loss(target, -9.0, target) < loss(negative, 9.0, target)
    assert loss(target, -9.0, 0 * target) < loss(target, 0.0, 0 * target)
