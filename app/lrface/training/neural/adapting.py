"""Adapt the light network to a site: the same recipe, with the site's photos, cameras and backbone."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import torch

from lrface.errors import BadInputError
from lrface.evaluation.dataset import Dataset
from lrface.evaluation.metrics import STRANGER_RATE
from lrface.evaluation.protocol import shuffled
from lrface.recognition import shipped
from lrface.recognition.backbone import Backbone
from lrface.recognition.curve import Curve
from lrface.recognition.model import Model
from lrface.recognition.recogniser import Recogniser
from lrface.schemas.training import JobRequest
from lrface.training import parameters
from lrface.training.linear.train import Stage
from lrface.training.neural.distil import NEGATIVES, losses
from lrface.training.neural.export import served_graph
from lrface.training.neural.networks import Student
from lrface.training.neural.optimiser import Optimiser, fast_precision
from lrface.training.neural.site_sampler import SiteSampler
from lrface.training.report import compare, hold_out
from lrface.training.site_calibration import fit_site

LEAST_PHOTOS = 20
_LEAST_TO_CALIBRATE = 50
_RATE = 3e-4
_TRAINING_SHARE = 0.93  # exporting and scoring take the rest of the budget


def adapt(dataset: Dataset, request: JobRequest, active: Recogniser, backbone: Backbone | None, stage: Stage) -> Model:
    if len(dataset.large) < LEAST_PHOTOS:
        message = f"Adapting needs {LEAST_PHOTOS} large faces, in the zip or enrolled, and has {len(dataset.large)}."
        raise BadInputError("too_few_photos", message)
    card = parameters.recipe("deep", given=request.params)
    seconds, started = 60 * (card.params.minutes or 0), time.monotonic()
    if len(dataset.people) < LEAST_PHOTOS:  # too few labels to score with, so each unlabelled photo counts as a person
        large = [sample._replace(person=sample.person or f"\x01{row}") for row, sample in enumerate(dataset.large)]
        dataset = Dataset(large, dataset.small, dataset.skipped)
    held = hold_out(dataset)
    people = held.rest.people
    strangers = shuffled(people)[: min(200, len(people) // 5)] if len(people) >= _LEAST_TO_CALIBRATE else []

    stage("labelling photos", 0)
    sampler = SiteSampler(held.rest.without(strangers), backbone)
    student = _trained(
        sampler, started + seconds * _TRAINING_SHARE, lambda done: stage("training", _TRAINING_SHARE * done)
    )
    stage("scoring", _TRAINING_SHARE)
    graph = served_graph(student, [sampler.batch()[0].numpy() for _ in range(4)])
    network = replace(shipped.network(), graphs={**shipped.network().graphs, "light": graph}, camera=sampler.camera)
    # Enrolled photos are now seen through the site's cameras, which may make strangers more alike too.
    model = Model(card, network, shipped.model().calibration)
    if strangers:
        site = fit_site(Recogniser.of(model, backbone), held.rest.of(strangers), STRANGER_RATE, Curve.level(0))
        shift = {"site_shift": site.calibration.site_shift}
        model = replace(model, calibration=model.calibration.model_copy(update=shift))
    report = compare(dataset, held, Recogniser.of(model, backbone), active)
    return replace(model, card=card.model_copy(update={"report": report}))


def _trained(sampler: SiteSampler, until: float, progress: Callable[[float], None]) -> Student:
    student = Student.shipped("light")
    optimiser = Optimiser(student, _RATE)
    negatives = torch.tensor(shipped.network().normaliser.cohort)
    begun = time.monotonic()
    with ThreadPoolExecutor(1) as maker:
        coming = maker.submit(sampler.batch)
        while (done := (time.monotonic() - begun) / max(1, until - begun)) < 1:
            progress(done)
            (crops, targets), coming = coming.result(), maker.submit(sampler.batch)
            with fast_precision(crops.device):
                output = student(crops)
            optimiser.step(losses(output, targets, negatives).mean(), done)
            negatives = torch.cat([targets, negatives])[:NEGATIVES]
    return student
