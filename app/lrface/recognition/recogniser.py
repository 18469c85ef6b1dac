"""A model as it is served: its mapping, with any backbone, and the decision to name somebody."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from lrface.arrays import Array, batches
from lrface.recognition import shipped
from lrface.recognition.backbone import Backbone
from lrface.recognition.calibration import Calibration, chance_of
from lrface.recognition.edgeface import EdgeFace
from lrface.recognition.fusion import FusedMapping
from lrface.recognition.gallery import Gallery, Shortlist
from lrface.recognition.mapping import Mapping, Probes, fused, unit
from lrface.recognition.model import Model
from lrface.recognition.network import NetworkMapping
from lrface.schemas.faces import Reason
from lrface.vision.face import Face

# More than the runners-up, since one photo of a person, or one half of a fusion, ranks people in its own order.
_SHORTLIST = 32
_PROBES_AT_ONCE = 64


class Lead(NamedTuple):
    name: str
    score: float
    stranger_chance: float  # that a stranger would score as well against anybody in the gallery


class Verdict(NamedTuple):
    leads: list[Lead]  # best first
    threshold: float
    reason: Reason | None  # None where the first lead is named

    @property
    def name(self) -> str | None:
        return None if self.reason else self.leads[0].name


class _Ranking(NamedTuple):
    """One probe's nearest people, best first."""

    names: list[str]
    scores: list[float]
    primary_score: float  # what the first must reach too


@dataclass(frozen=True)
class Recogniser:
    mapping: Mapping
    calibration: Calibration
    # Until a fusion is calibrated, it may name only those whom the deep model alone would name too.
    primary_check: bool = False

    @classmethod
    def of(cls, model: Model, backbone: Backbone | None = None) -> Self:
        network = model.standing_on(backbone).mapping
        if not backbone or not isinstance(network, NetworkMapping):
            return cls(network, model.calibration)
        if isinstance(backbone, EdgeFace) and network.graphs["heavy"] == shipped.network().graphs["heavy"]:
            # Adapting leaves the heavy network, and so the space, as the fusion was calibrated on it.
            if network is not shipped.network():
                network = replace(shipped.network(), graphs=network.graphs, camera=network.camera)
            site_shift = {"site_shift": model.calibration.site_shift}
            calibration = backbone.adapter.settings.calibration.model_copy(update=site_shift)
            return cls(FusedMapping.with_edgeface(network, backbone), calibration)
        return cls(FusedMapping(network, backbone, network.settings.backbone_share), model.calibration, True)

    def calibrated(self, site: Calibration) -> Self:
        return replace(self, calibration=site, primary_check=False)

    def probe(self, faces: Sequence[Face], thorough: bool = False) -> Probes:
        """Whatever is no face gets a quality of zero, and is never named."""
        probes = self.mapping.probe(faces, thorough)
        # The papers' methods cannot tell a face from a wall.
        neural = isinstance(self.mapping, NetworkMapping | FusedMapping)
        likeness = probes.quality if neural else shipped.network().embed_fast(faces).quality
        return Probes(probes.vectors, probes.quality * (likeness >= self.calibration.least_quality))

    def decide(self, probes: Probes, gallery: Gallery, stranger_rate: float, top_k: int = 1) -> list[Verdict]:
        rankings = self._rank(probes, gallery, top_k)
        return self._verdicts(rankings, probes.quality, len(gallery), stranger_rate, top_k)

    def decide_together(self, frames: Probes, gallery: Gallery, stranger_rate: float, top_k: int = 1) -> Verdict:
        """Frames of one person. One that stands out is not drowned by the rest."""
        frames = frames.take(frames.quality > 0) if frames.quality.any() else frames
        probe, worth = fused(frames, self.mapping.parts, self.calibration.frame_weight_power)
        (best,) = self._rank(probe, gallery, top_k, worth)
        if best.names and len(frames.quality) > 1:
            single = max(self._rank(frames, gallery, top_k), key=lambda ranking: ranking.scores[0])
            cost = self.calibration.cost_of_one_view(len(frames.quality))
            best = _merged(best, single, cost) if single.scores[0] - cost > best.scores[0] else best
        return self._verdicts([best], probe.quality, len(gallery), stranger_rate, top_k)[0]

    def _rank(self, probes: Probes, gallery: Gallery, top_k: int, frames: float = 1) -> list[_Ranking]:
        rankings = []
        for rows in batches(range(len(probes.quality)), _PROBES_AT_ONCE):
            batch = probes.take(slice(rows.start, rows.stop))
            nearest = gallery.search(batch.vectors, max(top_k, _SHORTLIST))
            if not nearest.ids.size:
                rankings += [_Ranking([], [], 0)] * len(rows)
            else:
                # Somebody may be erased between the search and the count.
                rankings += self._scored(batch, nearest, max(len(gallery), nearest.ids.shape[1]), frames)
        return rankings

    def _scored(self, probes: Probes, nearest: Shortlist, people: int, frames: float) -> list[_Ranking]:
        calibration, names, templates = self.calibration, nearest.names, nearest.vectors
        cohort_bias = self.mapping.cohort_bias(probes.vectors)

        def standardised(cosines: Array) -> Array:
            return calibration.standardised(cosines, probes.quality, cohort_bias, people)

        scores = standardised(nearest.cosines)
        if nearest.several_photos and calibration.single_view_cost is not None:
            cosines, costs = self._nearest_photos(probes, nearest)
            scores = np.maximum(scores, standardised(cosines) - costs)
            order = np.arange(len(scores))[:, None], np.argsort(-scores, axis=1, kind="stable")
            scores, templates, names = scores[order], templates[order], np.array(names, object)[order].tolist()
        scores = calibration.guarded(scores, probes.quality, people, frames)
        primary = scores[:, 0]
        if self.primary_check:
            own = self.mapping.parts[0]
            alone = np.einsum("id,ikd->ik", unit(probes.vectors[:, :own]), templates[:, :, :own])
            alone[:, 1:] = -np.sort(-alone[:, 1:])
            primary = calibration.guarded(standardised(alone), probes.quality, people, frames)[:, 0]
            # The deep model's scale underrates a fusion, which must not cost a name that it would give alone.
            scores = scores + np.maximum(0, primary - scores[:, 0])[:, None]
        margin = calibration.lookalike_margin(probes.quality, people)
        return list(map(_Ranking, names, (scores - margin[:, None]).tolist(), (primary - margin).tolist(), strict=True))

    def _nearest_photos(self, probes: Probes, nearest: Shortlist) -> tuple[Array, Array]:
        """The cosine with each person's most alike photo, and what judging by it alone costs."""
        cosines, costs = nearest.cosines.copy(), np.zeros(nearest.ids.shape)
        for row, (vector, ids) in enumerate(zip(probes.vectors, nearest.ids.tolist(), strict=True)):
            for rank, person in enumerate(ids):
                if (photos := nearest.several_photos.get(person)) is not None:
                    cosines[row, rank] = (photos @ vector).max()
                    costs[row, rank] = self.calibration.cost_of_one_view(len(photos))
        return cosines, costs

    def _verdicts(
        self, rankings: Sequence[_Ranking], quality: Array, people: int, stranger_rate: float, top_k: int
    ) -> list[Verdict]:
        threshold, chances = self.calibration.threshold(stranger_rate, people), self.calibration.guard.chances(people)
        least_lead = self.calibration.lead_needed(people)
        return [
            Verdict(
                [
                    Lead(name, score, min(1, chances * chance_of(score)) if own_quality else 1)
                    for name, score in zip(ranking.names[:top_k], ranking.scores, strict=False)
                ],
                threshold,
                self._reason(ranking, own_quality, threshold, least_lead),
            )
            for ranking, own_quality in zip(rankings, quality.tolist(), strict=True)
        ]

    def _reason(self, ranking: _Ranking, quality: float, threshold: float, least_lead: float) -> Reason | None:
        scores = ranking.scores
        if not scores:
            return "nobody_enrolled"
        if quality == 0:
            return "poor_quality"
        if scores[0] < threshold:
            return "weak_evidence"
        if ranking.primary_score < threshold:
            return "unconfirmed"
        return "ambiguous" if len(scores) > 1 and scores[0] - scores[1] < least_lead else None


def _merged(together: _Ranking, single: _Ranking, cost: float) -> _Ranking:
    """Each person's better score, so that frames which disagree are ambiguous."""
    scores = dict(zip(together.names, together.scores, strict=True))
    for name, score in zip(single.names, single.scores, strict=True):
        scores[name] = max(scores.get(name, -np.inf), score - cost)
    names = sorted(scores, key=scores.__getitem__, reverse=True)
    return _Ranking(names, [scores[name] for name in names], single.primary_score - cost)


def one_face_a_name(verdicts: Sequence[Verdict]) -> list[Verdict]:
    """Of the faces of one image that fit one person, the best keeps the name."""
    verdicts, taken = list(verdicts), set()
    named = [row for row, verdict in enumerate(verdicts) if not verdict.reason]
    for row in sorted(named, key=lambda row: -verdicts[row].leads[0].score):
        name = verdicts[row].name
        if name in taken:
            verdicts[row] = verdicts[row]._replace(reason="already_named")
        taken.add(name)
    return verdicts
