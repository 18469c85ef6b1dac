"""The built-in networks and a pretrained backbone, as one mapping."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from lrface.arrays import Array
from lrface.recognition.backbone import Backbone
from lrface.recognition.curve import Curve
from lrface.recognition.edgeface import EdgeFace
from lrface.recognition.mapping import Probes, split, unit
from lrface.recognition.network import LIGHT_ONCE, NetworkMapping, Plans
from lrface.recognition.normaliser import Normaliser
from lrface.vision.face import Face


@dataclass(frozen=True, eq=False)
class FusedMapping:
    """Both vectors side by side, so that one inner product is the weighted sum of their cosines."""

    network: NetworkMapping
    backbone: Backbone
    share: Curve  # the backbone's, by the probe's size
    normaliser: Normaliser | None = None  # of the backbone's space. Without one, the networks' stands in

    @classmethod
    def with_edgeface(cls, network: NetworkMapping, edgeface: EdgeFace) -> Self:
        return cls(network, edgeface, edgeface.adapter.settings.share, edgeface.adapter.normaliser)

    @property
    def parts(self) -> tuple[int, ...]:
        return *self.network.parts, self.backbone.dimension

    @cached_property
    def _plans(self) -> Plans:
        """The fine network knows only what EdgeFace taught it."""
        plans = self.network.settings.plans
        return plans.without("fine") if isinstance(self.backbone, EdgeFace) else plans

    def gallery(self, faces: Sequence[Face]) -> Array:
        (own, trust), other = self.network.gallery_with_trust(faces, self._plans), self.backbone.embed(faces)
        if self.normaliser:
            return np.hstack([own, self.normaliser.shortened(self.normaliser.whitened(other)) * trust])
        return np.hstack([own, other * np.linalg.norm(own, axis=1, keepdims=True)])

    def probe(self, faces: Sequence[Face], thorough: bool = False) -> Probes:
        if isinstance(self.backbone, EdgeFace):  # to which the heavy network adds nothing on a large face
            own = self.network.probe(faces, thorough, self._plans.model_copy(update={"large": LIGHT_ONCE}))
        else:
            own = self.network.probe(faces, thorough=True)
        shares = self.share([face.size_px for face in faces]).astype(np.float32)[:, None]
        other = np.zeros((len(faces), self.backbone.dimension), np.float32)
        if useful := np.flatnonzero(shares).tolist():
            other[useful] = self.backbone.embed_probes([faces[row] for row in useful])
        if self.normaliser:
            other = self.normaliser.whitened(other)
        return Probes(np.hstack([own.vectors * (1 - shares), other * shares]), own.quality)

    def cohort_bias(self, vectors: Array) -> Array:
        own, other = split(vectors, self.parts)
        if self.normaliser:
            return np.asarray(self.network.cohort_bias(own) + self.normaliser.cohort_bias(other))
        return self.network.cohort_bias(unit(own))
