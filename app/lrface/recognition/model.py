"""A model: a mapping, the calibration of its scores, and how it was made."""

import hashlib
from dataclasses import dataclass, replace

from lrface.errors import ConflictError
from lrface.recognition.backbone import Backbone
from lrface.recognition.calibration import Calibration
from lrface.recognition.edgeface import EdgeFace
from lrface.recognition.features import Features, FeatureSettings
from lrface.recognition.fusion import FusedMapping
from lrface.recognition.linear import CoupledMapping, DissimilarityMapping
from lrface.recognition.network import NetworkMapping
from lrface.schemas.training import ModelCard
from lrface.vision.face import Face

Fitted = NetworkMapping | CoupledMapping | DissimilarityMapping


@dataclass(frozen=True)
class Model:
    card: ModelCard
    mapping: Fitted
    calibration: Calibration

    @property
    def edgeface(self) -> EdgeFace | None:
        """What a model that was fitted on EdgeFace's features cannot do without."""
        network = None if isinstance(self.mapping, NetworkMapping) else self.mapping.features.network
        return (
            network.backbone if isinstance(network, FusedMapping) and isinstance(network.backbone, EdgeFace) else None
        )

    def standing_on(self, backbone: Backbone | None) -> Model:
        """Ready to embed. A model's file holds no checkpoint, so one that needs EdgeFace takes the backbone's."""
        if not self.edgeface or isinstance(self.mapping, NetworkMapping):
            return self
        if not isinstance(backbone, EdgeFace):
            raise ConflictError(
                "needs_edgeface", "A model that was fitted on EdgeFace's features needs EdgeFace as the backbone."
            )
        features = self.mapping.features
        assert isinstance(features.network, FusedMapping)
        network = replace(features.network, backbone=replace(backbone, adapter=self.edgeface.adapter))
        return replace(self, mapping=replace(self.mapping, features=replace(features, network=network)))

    def with_prototypes(self, kept: list[int]) -> Model:
        mapping = self.mapping
        return replace(self, mapping=mapping.keeping(kept)) if isinstance(mapping, DissimilarityMapping) else self


def name_digest(name: str) -> bytes:
    return hashlib.sha256(name.encode()).digest()[:16]


def photo_digest(name: str, face: Face) -> bytes:
    return hashlib.sha256(name_digest(name) + face.pixels.tobytes()).digest()[:16]


def features_for(card: ModelCard, settings: FeatureSettings, network: NetworkMapping | FusedMapping | None) -> Features:
    params = card.params
    return Features(card.features, params.small_px or 16, params.large_px or 48, params.blocks or 6, settings, network)
