"""Give out probes' vectors, and judge vectors that come back.

A verdict needs the probe's quality, which an embedding carries as its length. Its direction is the probe's own.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lrface.arrays import Array
from lrface.errors import BadInputError
from lrface.recognition.mapping import Probes, directions, split
from lrface.schemas.faces import Embedded, EmbeddedFace, ImageEmbeddings
from lrface.services.deciding import Judge
from lrface.services.gallery_cache import Serving
from lrface.services.locating import locate
from lrface.services.observing import as_probes, observe
from lrface.vision.decode import Picture
from lrface.vision.face import Face

Embedding = list[float]


class Likeness(NamedTuple):
    score: float
    threshold: float
    same: bool


def of_faces(serving: Serving, faces: Sequence[Face]) -> list[Embedding]:
    return _embeddings(serving.recogniser.probe(faces, thorough=True))


def embed(serving: Serving, pictures: Sequence[Picture], aligned: bool) -> Embedded:
    results = []
    for picture, found in zip(pictures, locate(pictures, serving.detector, aligned), strict=True):
        seen = observe(serving.recogniser, found, thorough=True)
        faces = [
            EmbeddedFace(**each.detection.__dict__, embedding=embedding, quality=round(each.quality, 3))
            for each, embedding in zip(seen, _embeddings(as_probes(seen)) if seen else [], strict=True)
        ]
        results.append(ImageEmbeddings(filename=picture.upload.filename, faces=faces))
    return Embedded(model=serving.model_ref, space=serving.state.space, results=results)


def _embeddings(probes: Probes) -> list[Embedding]:
    embeddings: list[Embedding] = (probes.vectors * probes.quality[:, None]).astype(float).round(6).tolist()
    return embeddings


def recognise(serving: Serving, embeddings: Sequence[Embedding], judge: Judge, top_k: int) -> list[dict[str, Likeness]]:
    """For each embedding, the nearest people by name, best first."""
    verdicts = judge.each(_probes(serving, embeddings), top_k)
    return [
        {lead.name: Likeness(lead.score, verdict.threshold, lead.name == verdict.name) for lead in verdict.leads}
        for verdict in verdicts
    ]


def as_photo(serving: Serving, embedding: Embedding) -> Array:
    """A probe in the place of an enrolled photo. As in the gallery, a poor one is short and attracts little."""
    vectors, quality = _probes(serving, [embedding])
    return np.asarray(directions(vectors, serving.recogniser.mapping.parts) * quality)


def _probes(serving: Serving, embeddings: Sequence[Embedding]) -> Probes:
    dimension = sum(serving.recogniser.mapping.parts)
    if any(len(each) != dimension for each in embeddings):
        raise BadInputError(
            "wrong_dimension", f"An embedding must have {dimension} numbers, from the active model's calculator plugin."
        )
    vectors = np.array(embeddings, np.float32)
    # The lengths of a probe's parts sum to 1.
    lengths = np.sum(
        [np.linalg.norm(part, axis=1) for part in split(vectors, serving.recogniser.mapping.parts)], axis=0
    )
    return Probes(vectors / np.maximum(lengths, 1e-12)[:, None], np.minimum(lengths, 1))
