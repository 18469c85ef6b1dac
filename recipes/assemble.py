"""Turn the trained networks into the shipped files, calibrated on people whom they never saw.

A network that has not been trained again in the work folder is taken from the shipped files.
"""

import shutil
from dataclasses import replace
from pathlib import Path
from random import Random

import torch
from safetensors.torch import load_file
from torch import nn

from lrface.evaluation.dataset import Dataset, Sample
from lrface.recognition import format1, shipped
from lrface.recognition.calibration import LookalikeMargin
from lrface.recognition.curve import Curve
from lrface.recognition.edgeface import Adapter, AdapterSettings, EdgeFace
from lrface.recognition.fusion import FusedMapping
from lrface.recognition.model import Model
from lrface.recognition.model_file import dump
from lrface.recognition.network import LIGHT_ONCE, Network, NetworkMapping, Plans, View
from lrface.schemas.training import ModelCard, Params
from lrface.training.calibrating import calibrate
from lrface.training.linear.fitting import Fitter
from lrface.training.neural.blends import FaceBatch
from lrface.training.neural.export import served_graph
from lrface.training.neural.networks import DESIGNS, Student
from lrface.training.neural.views import views
from lrface.training.parameters import recipe
from lrface.vision.face import Face
from recipes import adapter, calibration
from recipes.face_sets import FaceSets
from recipes.fine_network import Fine

_HEAVY = View(network="heavy")
_PLANS = Plans(
    small=LIGHT_ONCE,
    medium=(_HEAVY, View(network="fine", mirrored=True)),
    large=(_HEAVY, View(network="fine", mirrored=True, weight=2)),
    thorough=(_HEAVY, View(network="fine"), View(network="light", mirrored=True, weight=0.5)),
    # The shrunken copies keep it near the small probes, which only the light network sees.
    gallery=(
        _HEAVY,
        View(network="fine", weight=0.85),
        View(network="light", mirrored=True, size_px=20, weight=0.5),
        View(network="light", size_px=13, weight=0.65),
    ),
    adapted=format1.NETWORK.plans.adapted,
)
_SETTINGS = format1.NETWORK.model_copy(update={"plans": _PLANS})
_TUNED_BELOW_PX = 32
_EDGEFACE_SHARE = Curve(x=(12, 16, 24, 48), y=(0.6, 0.7, 0.8, 0.85))
_NETWORK_WHITENING, _EDGEFACE_WHITENING = 0.5, 1.3
# The share of the stranger rate that sites of lookalikes may spend, by their people. The rest is for what clusters of
# portraits do not show. A real site's faces share a camera, which few runners-up cannot reveal and which sways the
# built-in networks most. And among many lookalikes some strangers are relatives, whom no threshold stops.
_NETWORK_SPENT_ON_LOOKALIKES = Curve(x=(1, 5, 15, 100), y=(0.15, 0.1, 0.3, 0.3))
_FUSION_SPENT_ON_LOOKALIKES = Curve(x=(1, 5, 15, 100), y=(0.35, 0.35, 0.75, 0.15))
# Portraits from many cameras do not show how large these must be. They were chosen on a real door's strangers.
_SITE_SIZES = (1, 12, 15, 100, 1000)  # the smallest have stricter thresholds already
_NETWORK_MARGIN = LookalikeMargin(
    by_quality=Curve(x=(0.4, 0.6, 0.8), y=(0.2, 0.6, 1.1)), share=Curve(x=_SITE_SIZES, y=(0.2, 1, 1, 0.4, 0))
)
_FUSION_MARGIN = LookalikeMargin(
    by_quality=Curve(x=(0.55, 0.75), y=(0.1, 0.65)), lead=0.5, share=Curve(x=_SITE_SIZES, y=(0.2, 1, 1, 0.75, 0))
)
_FUSION_LEAST_LEAD = 1.0  # among the enrolled, a narrower win is too often a lookalike's
_RANGE_BATCHES, _RANGE_BATCH = 16, 32


def _graphs(work: Path, faces: list[Face]) -> dict[Network, bytes]:
    torch.manual_seed(0)
    samples = [FaceBatch.of(Random(seed).sample(faces, _RANGE_BATCH)) for seed in range(_RANGE_BATCHES)]
    graphs = dict(shipped.network().graphs)
    networks: dict[Network, nn.Module] = {name: Student(design) for name, design in DESIGNS.items()}
    networks["fine"] = Fine()
    for name, network in networks.items():
        if (trained := work / f"{name}.safetensors").exists():
            network.load_state_dict(load_file(trained))
            graphs[name] = served_graph(network, [views(each).crops.numpy() for each in samples])
    return graphs


def write(checkpoint: bytes, work: Path, models: Path, bursts: int, only: str | None = None) -> None:
    for file in work.glob("detector-*"):
        shutil.copyfile(file, models / file.name)
    (models / "trainable").mkdir(exist_ok=True)
    for file in work.glob("*.safetensors"):
        shutil.copyfile(file, models / "trainable" / file.name)
    sets = FaceSets.open(work)
    training, held_out = sets.split()
    rows = sets.sampled_rows(calibration.SAMPLED)
    faces = [sets.face(row) for row in rows]
    network = NetworkMapping(_graphs(work, faces), _SETTINGS, shipped.network().normaliser)
    vectors = network.embed(faces, [_SETTINGS.plans.gallery] * len(faces)).vectors
    network = replace(network, normaliser=calibration.normaliser(vectors, _NETWORK_WHITENING))
    normaliser = calibration.normaliser(sets.vectors[rows], _EDGEFACE_WHITENING)
    people = calibration.CalibrationPeople(sets, training, held_out, normaliser)

    if only in (None, "default"):
        card = ModelCard(method="deep", features="net", params=Params())
        measured = people.calibrate(network, _NETWORK_SPENT_ON_LOOKALIKES, bursts)
        model = Model(card, network, measured.model_copy(update={"lookalike_margin": _NETWORK_MARGIN}))
        (models / "default.lrface").write_bytes(dump(model))

    if only in (None, "adapter"):
        graph = adapter.graph(checkpoint, work) if (work / adapter.CHECKPOINT).exists() else shipped.adapter().graph
        settings = AdapterSettings(
            tuned_below_px=_TUNED_BELOW_PX,
            share=_EDGEFACE_SHARE,
            cohort=normaliser.settings,
            calibration=shipped.model().calibration,  # until its own is measured
        )
        fusion = FusedMapping.with_edgeface(network, EdgeFace(Adapter(graph, settings, normaliser), checkpoint))
        measured = people.calibrate(fusion, _FUSION_SPENT_ON_LOOKALIKES, bursts)
        measured = measured.model_copy(update={"least_lead": _FUSION_LEAST_LEAD, "lookalike_margin": _FUSION_MARGIN})
        finished = Adapter(graph, settings.model_copy(update={"calibration": measured}), normaliser)
        (models / shipped.ADAPTER_FILE.name).write_bytes(finished.dump())

    if only in (None, "starter"):
        lfw = (training & (sets.source == "lfw")).nonzero()[0].tolist()
        trained = Dataset([Sample(str(sets.person[row]), sets.face(row)) for row in lfw])
        card = recipe("lcpcm2", given=Params(small_px=16, large_px=48, components=200, dimension=100, ridge=0.01))
        starter = Fitter(trained).fit(card)
        everyone = Dataset(people.trained.large + people.named.large)
        model = Model(card, starter, calibrate([(starter, people.named)], everyone, burst_count=bursts // 4))
        (models / "starter-lcpcm.lrface").write_bytes(dump(model))
