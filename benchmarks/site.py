"""A large made-up site in a database, which may be kept from one run to the next."""

import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks import filling, harness
from benchmarks.population import Population
from lrface.arrays import batches
from lrface.services import collections, indexing, networks
from lrface.services.context import Context
from lrface.services.switching import switch
from lrface.settings import Settings
from lrface.storage import vectors
from lrface.storage.database import LONG_PATIENCE

SMALL, SMALL_PEOPLE = "annex", 1000  # a collection beside the large one
_A_WRITE = 20_000
_SEVERAL_PHOTOS = 10  # one person in so many has three
_PHOTO_LIKENESS = 0.5, 0.85
_REGULARS, _UNKNOWN = 500, 5  # the people who are seen; one sighting in so many has no name
_DAYS = 6


@dataclass(frozen=True)
class Site:
    people: int
    sightings: int
    postgres: str | None
    pgvector: bool
    edgeface: Path | None
    keep: Path | None

    @contextmanager
    def opened(self) -> Iterator[Context]:
        with ExitStack() as stack:
            folder = self.keep or Path(stack.enter_context(tempfile.TemporaryDirectory()))
            kept_as = folder.name if self.keep else None
            settings = Settings(
                data_dir=folder,
                database_url=stack.enter_context(harness.scratch_database(self.postgres, kept_as)),
                search="pgvector" if self.pgvector else "memory",
                backbone=self.edgeface and str(self.edgeface),
            )
            context = stack.enter_context(closing(Context.open(settings, LONG_PATIENCE)))
            if not collections.list_collections(context, SMALL, 0, 1).total:
                self._fill(context)
            yield context

    def _fill(self, context: Context) -> None:
        networks.apply_settings(context)
        switch(context)
        population = Population(context.gallery.current().recogniser.mapping)
        _add_people(context, population, "default", self.people)
        _add_sightings(context, population, self.sightings)
        _add_people(context, population, SMALL, SMALL_PEOPLE)
        _settle(context)
        indexing.apply_setting(context)
        _settle(context)


def _settle(context: Context) -> None:
    with context.database.read() as connection:
        filling.settle(connection)


def _add_people(context: Context, population: Population, collection: str, count: int) -> None:
    for numbers in batches(range(count), _A_WRITE):
        firsts, rows = population.people(len(numbers)), np.arange(len(numbers))
        again = np.tile(rows[::_SEVERAL_PHOTOS], 2)
        photos = np.vstack([firsts, population.other_photos(firsts[again], _PHOTO_LIKENESS)])
        with context.database.write() as write:
            names = [f"person {number}" for number in numbers]
            filling.add_people(write, collection, names, photos, np.concatenate([rows, again]))


def _add_sightings(context: Context, population: Population, count: int) -> None:
    with context.database.read() as connection:
        enrolled = next(vectors.everyone(connection, context.gallery.current().state.space, 0))
    photos = np.vstack([enrolled.vectors[enrolled.starts[:_REGULARS]], population.people(_REGULARS // _UNKNOWN)])
    subject_ids = [*enrolled.ids[:_REGULARS], *[None] * (_REGULARS // _UNKNOWN)]
    rng, times = np.random.default_rng(0), time.time() - np.linspace(_DAYS * 86400, 0, count)
    for moments in batches(times, _A_WRITE):
        seen = rng.integers(len(photos), size=len(moments))
        probes = population.probes(photos[seen], (0.8, 0.95))
        with context.database.write() as write:
            filling.add_sightings(write, probes, [subject_ids[row] for row in seen], moments.tolist())
