"""What each way of searching decides on a large site, beside an exact search. Nothing here is timed."""

from dataclasses import dataclass

import faiss
import numpy as np

from benchmarks.population import Population
from benchmarks.site import SMALL
from lrface.arrays import Array
from lrface.recognition.calibration import RUNNERS_UP
from lrface.recognition.gallery import FixedGallery, Gallery, Shortlist
from lrface.recognition.mapping import Probes
from lrface.recognition.recogniser import Recogniser, Verdict
from lrface.search.memory import MemoryIndex
from lrface.services.context import Context
from lrface.services.people_index import PeopleIndex
from lrface.storage import vectors

_PROBES = 1000  # of enrolled people, and as many of strangers
_LIKENESS = 0.55, 0.85  # so that many are named, and many of those barely
_RATES = 0.01, 0.5  # the default, and the loosest that can be set


@dataclass(frozen=True)
class _Exact(FixedGallery):
    def search(self, queries: Array, k: int) -> Shortlist:
        """Without sorting everybody."""
        cosines, ids = faiss.knn(queries, self.templates, k, faiss.METRIC_INNER_PRODUCT)
        return Shortlist(ids, cosines, self.names[ids].tolist(), self.templates[ids], self.several_photos)


def _exact(everyone: list[vectors.People], parts: tuple[int, ...], collection: str) -> _Exact:
    names, templates, several = list[str](), list[Array](), dict[int, Array]()
    for people in everyone:
        if rows := people.rows_by_collection().get(collection):
            photos, pooled = people.pooled(parts)
            places = enumerate((people.ids[row] for row in rows), len(names))
            several |= {place: photos[person] for place, person in places if person in photos}
            names += [people.names[row] for row in rows]
            templates.append(pooled[rows])
    return _Exact(np.array(names, object), np.vstack(templates), several)


def _in_memory(exact: _Exact) -> PeopleIndex:
    index = PeopleIndex(MemoryIndex(exact.templates.shape[1]))
    index.update([], dict(enumerate(exact.names)), exact.templates, exact.several_photos)
    return index


def _probes(recogniser: Recogniser, exact: _Exact) -> Probes:
    population = Population(recogniser.mapping, seed=1)
    rows = np.random.default_rng(1).choice(len(exact), _PROBES).tolist()
    shown = [exact.several_photos[row][-1] if row in exact.several_photos else exact.templates[row] for row in rows]
    return population.probes(np.vstack([shown, population.people(_PROBES)]), _LIKENESS)


def _names(recogniser: Recogniser, verdicts: list[Verdict], rate: float, people: int) -> Array:
    """As they would be at a stricter rate."""
    threshold = recogniser.calibration.threshold(rate, people)
    return np.array([each.name or "" if each.leads[0].score >= threshold else "" for each in verdicts])


def _compare(recogniser: Recogniser, found: list[Verdict], expected: list[Verdict], people: int) -> None:
    for rate in _RATES:
        ours, theirs = (_names(recogniser, each, rate, people).reshape(2, -1) for each in (found, expected))
        named = theirs[0] != ""
        print(
            f"  at a stranger rate of {rate}: {(ours[0] == theirs[0])[named].sum()} of {named.sum()} names the same; "
            f"{(ours[1] != '').sum()} of {_PROBES} strangers named, and {(theirs[1] != '').sum()} by the exact search"
        )
    pairs = list(zip(found, expected, strict=True))[_PROBES:]
    shared = np.mean([len({each.name for each in a.leads} & {each.name for each in b.leads}) for a, b in pairs])
    excess = [a.leads[0].score - b.leads[0].score for a, b in pairs]
    print(
        f"  of a stranger's nearest eight, {shared / (RUNNERS_UP + 1):.2%} found; "
        f"their score rises by {np.mean(excess):.4f} on average, and by {max(excess):.3f} at most"
    )


def report(context: Context) -> None:
    serving = context.gallery.current()
    recogniser = serving.recogniser
    faiss.cvar.distance_compute_blas_threshold = 1  # or it reads the whole gallery again for each query
    with context.database.read() as connection:
        everyone = list(vectors.everyone(connection, serving.state.space, 0))
    exact_galleries = {each: _exact(everyone, recogniser.mapping.parts, each) for each in ("default", SMALL)}
    del everyone
    for collection, exact in exact_galleries.items():
        probes = _probes(recogniser, exact)
        expected = recogniser.decide(probes, exact, max(_RATES), RUNNERS_UP + 1)
        galleries: dict[str, Gallery] = {serving.state.search: serving.index(collection)}
        if "memory" not in galleries:
            galleries["memory"] = _in_memory(exact)
        for name, gallery in galleries.items():
            print(f"{name}, {len(gallery)} people:", flush=True)
            _compare(recogniser, recogniser.decide(probes, gallery, max(_RATES), RUNNERS_UP + 1), expected, len(exact))
