"""Group faces by person, with no names to go by."""

import numpy as np

from lrface.arrays import Array, batches
from lrface.errors import BadInputError, ConflictError
from lrface.recognition.mapping import Probes, directions
from lrface.recognition.recogniser import Recogniser
from lrface.schemas.sightings import Grouped, Ungrouped
from lrface.services.gallery_cache import Serving

# The mean score between two groups' faces that makes them one. A split group costs a click; a mixed one, a wrong name.
_LEAST_SCORE = 5.5
_SURE_SCORE = 7.0
_ROWS_AT_ONCE = 128  # scoring all at once takes ten times the memory of the result


def _scores(recogniser: Recogniser, probes: Probes, others: Probes) -> Array:
    """Of each probe against each of the others, as if that were an enrolled photo."""
    mapping = recogniser.mapping
    as_gallery = directions(others.vectors, mapping.parts)
    cosines, bias = probes.vectors @ as_gallery.T, mapping.cohort_bias(probes.vectors)
    return recogniser.calibration.standardised(cosines, probes.quality, bias, people=1)


def same_as(recogniser: Recogniser, probe: Probes, others: Probes) -> int | None:
    """The row of the others that surely shows the same person, if any does."""
    scores = np.minimum(_scores(recogniser, probe, others)[0], _scores(recogniser, others, probe)[:, 0])
    return int(scores.argmax()) if scores.max() >= _SURE_SCORE else None


def of_embeddings(serving: Serving, wanted: Ungrouped) -> Grouped:
    if wanted.space != serving.state.space:
        raise ConflictError("other_space", "These embeddings are of another model or backbone. Embed the faces again.")
    if {len(face.embedding) for face in wanted.faces} != {dimension := sum(serving.recogniser.mapping.parts)}:
        raise BadInputError("wrong_dimension", f"An embedding must have {dimension} numbers.")
    quality = np.array([face.quality for face in wanted.faces], np.float32)
    vectors = np.array([face.embedding for face in wanted.faces], np.float32) / quality[:, None]
    return Grouped(groups=by_person(serving.recogniser, Probes(vectors, quality)))


def by_person(recogniser: Recogniser, probes: Probes) -> list[list[int]]:
    """Rows of `probes`: the largest group first, and in each the most typical face first."""
    from scipy.cluster.hierarchy import fcluster, linkage  # slow to import, and seldom needed
    from scipy.spatial.distance import squareform

    if (count := len(probes.quality)) < 2:
        return [[0]] * count
    scores = np.empty((count, count), np.float32)
    for batch in batches(range(count), _ROWS_AT_ONCE):
        scores[batch] = _scores(recogniser, probes.take(batch), probes)
    scores = np.minimum(scores, scores.T)
    np.fill_diagonal(scores, 0)
    ceiling = max(_LEAST_SCORE, float(scores.max()))
    tree = linkage(ceiling - squareform(scores, checks=False), "average")
    labels = fcluster(tree, ceiling - _LEAST_SCORE, "distance")
    groups = [np.flatnonzero(labels == label) for label in dict.fromkeys(labels.tolist())]
    typical_first = [rows[np.argsort(-scores[np.ix_(rows, rows)].sum(axis=1))].tolist() for rows in groups]
    return sorted(typical_first, key=len, reverse=True)
