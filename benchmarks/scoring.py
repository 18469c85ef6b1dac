"""Enrol and identify over HTTP, and count the answers. A refused photo or a missed face is a miss."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import httpx
import numpy as np

from benchmarks import harness
from lrface.arrays import batches

Labelled = Sequence[tuple[str, bytes]]
_REFUSED = 422
_AT_ONCE = 32


class Answer(NamedTuple):
    person: str  # who is really shown
    enrolled: bool
    lead: str | None
    score: float
    named: bool


@dataclass(frozen=True)
class Site:
    """One collection of a server."""

    http: httpx.Client
    collection: str
    people: Collection[str] = ()
    accepted: int = 0

    @classmethod
    def enrolled(cls, server: harness.Server, collection: str, gallery: Labelled) -> Site:
        http = httpx.Client(base_url=f"http://127.0.0.1:{server.port}", headers={"X-API-Key": harness.KEY}, timeout=300)
        accepted = 0
        for name, image in gallery:
            reply = http.post("/enroll", data={"subject": name, "collection": collection}, files={"images": image})
            accepted += reply.status_code != _REFUSED and reply.raise_for_status().is_success
        return cls(http, collection, {name for name, _ in gallery}, accepted)

    def identify(self, probes: Labelled, aligned: bool = False) -> list[Answer]:
        """The answer for an image is that for its largest face that is named, or else for its largest."""
        answers = []
        for batch in batches(probes, _AT_ONCE):
            results = self._post([image for _, image in batch], aligned=aligned)["results"]
            for (person, _), result in zip(batch, results, strict=True):
                answers.append(self._answer(person, max(result["faces"], key=lambda f: bool(f["match"]), default=None)))
        return answers

    def faces(self, image: bytes, **fields: str) -> Any:
        return self._post([image], **fields)["results"][0]["faces"]

    def identify_together(self, walks: Iterable[tuple[str, Sequence[bytes]]]) -> list[Answer]:
        return [self._answer(person, self._post(frames, same_person=True).get("fused")) for person, frames in walks]

    def _post(self, images: Sequence[bytes], **fields: bool | str) -> Any:
        form, files = {"collection": self.collection, **fields}, [("images", image) for image in images]
        reply = self.http.post("/identify", data=form, files=files)
        return reply.raise_for_status().json()

    def _answer(self, person: str, face: Any) -> Answer:
        lead: Any = face["candidates"][0] if face and face["candidates"] else {"subject": None, "score": -np.inf}
        return Answer(person, person in self.people, lead["subject"], lead["score"], bool(face and face["match"]))


def summary(answers: Sequence[Answer]) -> str:
    """Percentages. tpir is first, and above the score that 1% of the strangers reach."""
    known, strangers = ([each for each in answers if each.enrolled is wanted] for wanted in (True, False))
    shares: dict[str, list[bool]] = {}
    if known:
        bar = float(np.quantile([each.score for each in strangers] or [-np.inf], 0.99, method="higher"))
        shares = {
            "found": [each.lead is not None for each in known],
            "rank-1": [each.lead == each.person for each in known],
            "tpir": [each.lead == each.person and each.score > bar for each in known],
            "right": [each.named and each.lead == each.person for each in known],
            "wrong": [each.named and each.lead != each.person for each in known],
        }
    if strangers:
        shares["strangers"] = [each.named for each in strangers]
    return "  ".join(f"{label} {100 * np.mean(hits):5.1f}" for label, hits in shares.items())
