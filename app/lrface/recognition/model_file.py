"""A model as a file, which holds everything that its calibration depends on."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields
from typing import Any

import numpy as np
from pydantic import BaseModel

from lrface.arrays import Array
from lrface.errors import BadInputError
from lrface.recognition import array_file, format1
from lrface.recognition.backbone import Backbone
from lrface.recognition.calibration import Calibration
from lrface.recognition.edgeface import Adapter, EdgeFace
from lrface.recognition.features import FeatureSettings
from lrface.recognition.fusion import FusedMapping
from lrface.recognition.linear import CoupledMapping, DissimilarityMapping
from lrface.recognition.model import Model, features_for
from lrface.recognition.network import NetworkMapping, NetworkSettings
from lrface.recognition.normaliser import CohortSettings, Normaliser
from lrface.schemas.training import ModelCard
from lrface.vision.face import Face
from lrface.vision.site_camera import SiteCamera

FORMAT = 2


class _Manifest(BaseModel):
    format: int = FORMAT
    card: ModelCard
    calibration: Calibration
    features: FeatureSettings | None = None
    network: NetworkSettings | None = None
    cohort: CohortSettings | None = None


def dump(model: Model) -> bytes:
    mapping, manifest = model.mapping, _Manifest(card=model.card, calibration=model.calibration)
    arrays: dict[str, Array] = {}
    if isinstance(mapping, NetworkMapping):
        network: NetworkMapping | FusedMapping | None = mapping
    else:
        network, manifest.features = mapping.features.network, mapping.features.settings
        arrays = {field.name: getattr(mapping, field.name) for field in fields(mapping)[1:]}
    if model.edgeface:
        arrays["adapter"] = np.frombuffer(model.edgeface.adapter.dump(), np.uint8)
    if network := network.network if isinstance(network, FusedMapping) else network:
        manifest.network, manifest.cohort = network.settings, network.normaliser.settings
        arrays |= {name: np.frombuffer(graph, np.uint8) for name, graph in network.graphs.items()}
        arrays["cohort"] = network.normaliser.cohort.astype(np.float16)
        if network.normaliser.whitening is not None:
            arrays["whitening"] = network.normaliser.whitening
        if network.camera:
            arrays["camera"] = network.camera.table
    return array_file.write(manifest, arrays)


def load(data: bytes) -> Model:
    with _explained():
        return _load(data)


def load_untrusted(data: bytes, backbone: Backbone | None = None) -> Model:
    """Inspected, and tried on images."""
    model = load(data).standing_on(backbone)
    with _explained():
        _try_out(model)
    return model


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # safetensors, onnx and ONNX Runtime share no base class for their errors
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise BadInputError("bad_model", f"This is not a usable lrface model file: {cause}") from error


def read_calibration(text: str) -> Calibration:
    """A site's stored calibration, which may be from the days of format 1."""
    values = json.loads(text)
    return Calibration.model_validate(values) if "guard" in values else format1.calibration(values)


def _manifest(values: dict[str, Any]) -> _Manifest:
    if values["format"] == 1:
        settings = {"features": format1.FEATURES, "network": format1.NETWORK, "cohort": format1.COHORT}
        values |= {**settings, "calibration": format1.calibration(values["calibration"])}
    elif values["format"] != FORMAT:
        raise ValueError(f"it has format {values['format']}, and this version of lrface reads up to format {FORMAT}")
    return _Manifest.model_validate(values)


def _load(data: bytes) -> Model:
    text, arrays = array_file.read(data)
    manifest = _manifest(json.loads(text))
    card = manifest.card
    if card.method == "deep":
        return Model(card, _network(manifest, arrays), manifest.calibration)
    network: NetworkMapping | FusedMapping | None = _network(manifest, arrays) if card.features == "net" else None
    if isinstance(network, NetworkMapping) and "adapter" in arrays:
        edgeface = EdgeFace(Adapter.load(arrays.pop("adapter").tobytes()), checkpoint=b"")  # see `standing_on`
        network = FusedMapping.with_edgeface(network, edgeface)
    if not manifest.features:
        raise KeyError("features")
    kind = DissimilarityMapping if card.method.startswith("ds") else CoupledMapping
    return Model(card, kind(features_for(card, manifest.features, network), **arrays), manifest.calibration)


def _network(manifest: _Manifest, arrays: dict[str, Array]) -> NetworkMapping:
    """Takes its own arrays out of `arrays`."""
    if not manifest.network or not manifest.cohort:
        raise KeyError("network")
    return NetworkMapping(
        {name: arrays.pop(name).tobytes() for name in manifest.network.plans.networks},
        manifest.network,
        Normaliser(manifest.cohort, arrays.pop("cohort").astype(np.float32), arrays.pop("whitening", None)),
        SiteCamera(arrays.pop("camera")) if "camera" in arrays else None,
    )


def _try_out(model: Model) -> None:
    from lrface.recognition.graphs import require_plain  # onnx is slow to import

    mapping = model.mapping
    network = mapping if isinstance(mapping, NetworkMapping) else mapping.features.network
    if network := network.network if isinstance(network, FusedMapping) else network:
        for graph in network.graphs.values():
            require_plain(graph)
    if model.edgeface:
        require_plain(model.edgeface.adapter.graph)
    noise, sides = np.random.default_rng(0), (16, 24, 64)
    faces = [Face.from_crop(noise.integers(0, 256, (side, side, 3), np.uint8)) for side in sides]
    probes = mapping.probe(faces)
    for vectors in (mapping.gallery(faces), probes.vectors):
        shaped = vectors.shape == (len(sides), *mapping.parts) and 0 < vectors.shape[1] <= 1000
        if not shaped or not np.isfinite(vectors).all():
            raise ValueError("it does not map faces to finite vectors of one length")
    if not np.isfinite(mapping.cohort_bias(probes.vectors) + probes.quality).all():
        raise ValueError("it does not give finite scores")
    if isinstance(mapping, DissimilarityMapping) and mapping.owners.shape != (len(mapping.prototypes), 16):
        raise ValueError("its prototypes have no owners")
    if isinstance(mapping, DissimilarityMapping) and mapping.photos.shape not in ((0, 16), mapping.owners.shape):
        raise ValueError("its prototypes do not match their photos")
