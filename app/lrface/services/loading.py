"""Build what a worker serves from what the database names."""

import hashlib

import numpy as np
from sqlalchemy import Connection

from lrface.errors import BadInputError, NotFoundError
from lrface.recognition import shipped
from lrface.recognition.backbone import Backbone, OnnxBackbone
from lrface.recognition.edgeface import EdgeFace
from lrface.recognition.model import Model
from lrface.recognition.model_file import load
from lrface.runtime import open_session
from lrface.storage import models
from lrface.vision.detector import Detector
from lrface.vision.yunet import CombinedDetector, YuNet

# Raise this when a change makes the same crop give another vector: every gallery is then re-projected.
PREPROCESSING = 2
EDGEFACE_ID = "edgeface-xs"


def unknown_model() -> NotFoundError:
    return NotFoundError("unknown_model", "There is no model with that id.")


def model_file(connection: Connection, model_id: str) -> bytes:
    data = shipped.model_file(model_id) if model_id in shipped.MODEL_IDS else models.file(connection, model_id)
    if data is None:
        raise unknown_model()
    return data


def load_model(connection: Connection, model_id: str) -> Model:
    return shipped.model(model_id) if model_id in shipped.MODEL_IDS else load(model_file(connection, model_id))


def backbone_from(entry: models.StoredNetwork, data: bytes, providers: tuple[str, ...]) -> Backbone:
    if entry.id == EDGEFACE_ID:
        return EdgeFace(shipped.adapter(), data, providers)
    return OnnxBackbone(data, entry.input_format, providers)


def load_backbone(connection: Connection, network_id: str | None, providers: tuple[str, ...]) -> Backbone | None:
    if network_id is None:
        return None
    return backbone_from(
        models.network(connection, network_id), models.network_graph(connection, network_id), providers
    )


def detector_from(graph: bytes, providers: tuple[str, ...]) -> Detector:
    from lrface.recognition.graphs import with_free_image_size  # onnx is slow to import

    try:
        yunet = YuNet(open_session(with_free_image_size(graph), providers, any_size=True))
        yunet.find(np.zeros((70, 100, 3), np.uint8))
    except Exception as error:  # onnx and ONNX Runtime share no base class for their errors
        raise BadInputError("bad_detector", f"The detector does not run as YuNet does: {error}") from error
    return CombinedDetector(shipped.detector(), yunet)


def load_detector(connection: Connection, network_id: str | None, providers: tuple[str, ...]) -> Detector:
    return detector_from(models.network_graph(connection, network_id), providers) if network_id else shipped.detector()


def space_of(model_id: str, model: Model, backbone_id: str | None) -> str:
    """A name that changes whenever the gallery's vectors would."""
    fused_with = backbone_id if model.card.method == "deep" else None
    digest = hashlib.sha256(f"{PREPROCESSING} {model_id} {fused_with}".encode())
    # The shipped files change with upgrades.
    if model_id in shipped.MODEL_IDS:
        digest.update(shipped.model_file(model_id))
    if fused_with == EDGEFACE_ID:
        digest.update(shipped.ADAPTER_FILE.read_bytes())
    return digest.hexdigest()[:12]
