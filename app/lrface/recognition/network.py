"""The neural coupled mapping, as it is served: a light network, a heavy one and a fine one, which share one space."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from random import Random
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import BaseModel, Field, FiniteFloat

from lrface.arrays import Array, Pixels, batches
from lrface.recognition.curve import Curve
from lrface.recognition.mapping import Probes, unit
from lrface.recognition.normaliser import Normaliser
from lrface.runtime import Session, open_session, spread
from lrface.vision import stored
from lrface.vision.camera import shrink
from lrface.vision.face import Face
from lrface.vision.site_camera import SiteCamera

Network = Literal["light", "heavy", "fine"]
_BATCH = 16


class View(BaseModel, frozen=True):
    network: Network
    mirrored: bool = False
    size_px: int | None = Field(None, ge=4, le=224)  # to which the face is shrunk first
    weight: FiniteFloat = 1.0

    def of(self, crop: Pixels) -> Pixels:
        if self.size_px:
            crop = Face.from_crop(shrink(crop, self.size_px, self.size_px)).crop(len(crop))
        return crop[:, ::-1] if self.mirrored else crop


Plan = Annotated[tuple[View, ...], Field(min_length=1, max_length=16)]
LIGHT_ONCE = (View(network="light"),)


class Plans(BaseModel, frozen=True):
    """The views of which a face's vector is the mean. Its quality is that of the first."""

    small: Plan
    medium: Plan
    large: Plan
    thorough: Plan  # in place of small and medium
    gallery: Plan
    adapted: Plan  # in place of all but large, in a model with a site camera

    @property
    def networks(self) -> list[Network]:
        """Those that a model with these plans holds. Every model has the first two, which other code relies on."""
        return sorted({"light", "heavy", *(view.network for _, plan in self for view in plan)})

    def without(self, network: Network) -> Self:
        return type(self)(**{name: tuple(view for view in plan if view.network != network) for name, plan in self})


class NetworkSettings(BaseModel, frozen=True):
    input_px: int = Field(ge=8, le=224)
    dimension: int = Field(ge=1, le=1000)
    plans: Plans
    medium_from_px: FiniteFloat
    large_from_px: FiniteFloat
    good_quality: FiniteFloat = Field(gt=0)  # a poorer enrolled photo gets a shorter vector
    simulated_pairs: int = Field(ge=1, le=64)  # frames of an enrolled photo through a site camera, and as many mirrored
    backbone_share: Curve  # of the score, by the probe's size. Where it is zero the backbone is not run


@dataclass(frozen=True, eq=False)
class NetworkMapping:
    graphs: dict[Network, bytes]
    settings: NetworkSettings
    normaliser: Normaliser
    camera: SiteCamera | None = None

    @property
    def parts(self) -> tuple[int, ...]:
        return (self.settings.dimension,)

    def probe(self, faces: Sequence[Face], thorough: bool = False, plans: Plans | None = None) -> Probes:
        plans = plans or self.settings.plans
        vectors, quality = self.embed(faces, [self._plan(plans, face.size_px, thorough) for face in faces])
        return Probes(self.normaliser.whitened(vectors), quality)

    def gallery(self, faces: Sequence[Face]) -> Array:
        return self.gallery_with_trust(faces)[0]

    def gallery_with_trust(self, faces: Sequence[Face], plans: Plans | None = None) -> tuple[Array, Array]:
        """A poor photo resembles every poor probe, so its vector is shortened, by the factor that is also returned."""
        plans = plans or self.settings.plans
        vectors, quality = self.embed(faces, [plans.large if self.camera else plans.gallery] * len(faces))
        if self.camera:
            vectors = unit(vectors + np.array([self._simulated(face, self.camera) for face in faces]))
        trust = np.minimum(1, quality / self.settings.good_quality)[:, None]
        return self.normaliser.shortened(self.normaliser.whitened(vectors)) * trust, trust

    def cohort_bias(self, vectors: Array) -> Array:
        return self.normaliser.cohort_bias(vectors)

    def embed_fast(self, faces: Sequence[Face]) -> Probes:
        """One pass of the light network a face, whatever its size."""
        return self.embed(faces, [LIGHT_ONCE] * len(faces))

    def embed(self, faces: Sequence[Face], plans: Sequence[Plan]) -> Probes:
        """In the networks' own space, before whitening."""
        if len(faces) <= _BATCH:
            return self._embed_batch(list(zip(faces, plans, strict=True)))
        embedded = spread(self._embed_batch, batches(list(zip(faces, plans, strict=True)), _BATCH))
        return Probes(*map(np.concatenate, zip(*embedded, strict=True)))

    def _embed_batch(self, batch: Sequence[tuple[Face, Plan]]) -> Probes:
        views: list[tuple[View, Pixels]] = []
        starts = []
        for face, plan in batch:
            crop = face.crop(self.settings.input_px)
            starts.append(len(views))
            views += [(view, view.of(crop)) for view in plan]
        output = np.empty((len(views), self.settings.dimension + 1), np.float32)
        for network, session in self._sessions.items():
            if rows := [row for row, (view, _) in enumerate(views) if view.network == network]:
                output[rows] = session.run(None, {"crops": np.array([views[row][1] for row in rows])})[0]
        vectors = unit(output[:, :-1])
        if len(views) > len(batch):
            weights = np.array([[view.weight] for view, _ in views], np.float32)
            vectors = unit(np.add.reduceat(vectors * weights, starts))
        return Probes(vectors, 0.5 + 0.5 * np.tanh(output[starts, -1] / 2))

    def _plan(self, plans: Plans, size_px: float, thorough: bool) -> Plan:
        if size_px >= self.settings.large_from_px:
            return plans.large
        if self.camera:
            return plans.adapted
        if thorough:
            return plans.thorough
        return plans.small if size_px < self.settings.medium_from_px else plans.medium

    def _simulated(self, face: Face, camera: SiteCamera) -> Array:
        """The face as the site's own cameras would show it. The same crop always gives the same vector."""
        small = stored.compact(face, stored.SIZE // 2)
        rng, pairs = Random(small.pixels.tobytes()), self.settings.simulated_pairs
        frames = [camera.simulate(side, rng) for side in (small, small.mirrored()) for _ in range(pairs)]
        return unit(self.embed_fast(frames).vectors.sum(axis=0))

    @cached_property
    def _sessions(self) -> dict[Network, Session]:
        return {network: open_session(graph) for network, graph in self.graphs.items()}
