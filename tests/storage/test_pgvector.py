"""Searching in the database gives what searching in memory gives, and keeps nothing that was erased."""

import time
from contextlib import closing

import numpy as np
import psycopg
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from benchmarks import filling
from benchmarks.population import Population
from lrface.errors import LrfaceError
from lrface.recognition import shipped
from lrface.recognition.calibration import Guard
from lrface.recognition.curve import Curve
from lrface.recognition.gallery import FixedGallery
from lrface.schemas.gallery import CollectionChange
from lrface.search import sketches
from lrface.services import collections, erasing, indexing, people, restoring, stored_people
from lrface.services.context import Context
from lrface.services.enrolling import Enrolment, enrol
from lrface.services.switching import switch
from lrface.settings import Settings
from lrface.storage import backup, faces, subjects, vectors
from lrface.vision.decode import Upload
from tests.support.faces import PEOPLE, photo, tiny


@pytest.fixture
def context(tmp_path, pgvector_url, monkeypatch):
    monkeypatch.setattr(indexing, "_GRACE_SECONDS", 0)
    with closing(Context.open(Settings(data_dir=tmp_path, database_url=pgvector_url, search="pgvector"))) as context:
        switch(context)
        indexing.apply_setting(context)
        yield context


@pytest.fixture
def population():
    return Population(shipped.network())


def add_photo(context, collection, name, vector, expires_at=None):
    with context.database.write() as write:
        person = subjects.find(write.connection, collection, name) or subjects.create(write, collection, name)
        face_id = faces.add(write, person, vector.tobytes() + b".", 100, faces.Terms(expires_at=expires_at))
        vectors.put(write, write.state.space, [face_id], vector[None])


def add_crowd(context, collection, photos):
    """Each is named by their row."""
    with context.database.write() as write:
        rows = np.arange(len(photos))
        write.changed(filling.add_people(write, collection, list(map(str, rows)), photos, rows))


def rows(context, query):
    with context.database.read() as connection:
        return connection.exec_driver_sql(query).all()


def first_name(context, vector, collection="default"):
    return context.gallery.current().index(collection).search(vector[None], 1).names[0][0]


_names = st.sampled_from("ABCDEFGH")
_steps = st.tuples(st.sampled_from(["add"] * 4 + ["erase", "merge", "move"]), st.sampled_from("xy"), _names, _names)


@settings(max_examples=8, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(steps=st.lists(_steps, min_size=10, max_size=25), wear=st.sampled_from([0, 10]))
def test_any_history_searches_like_brute_force(context, population, monkeypatch, steps, wear):
    monkeypatch.setattr(stored_people, "LARGEST_EXACT", 2)
    monkeypatch.setattr(sketches, "_MOST_CHANGED", wear)
    truth = {"x": {}, "y": {}}
    for collection in truth:
        erasing.erase_collection(context, collection)
    for action, collection, name, other in steps:
        own, elsewhere = truth[collection], "y" if collection == "x" else "x"
        if action == "add":
            own.setdefault(name, []).append(population.people(1)[0])
            add_photo(context, collection, name, own[name][-1])
        elif action == "erase" and own.pop(name, None):
            erasing.erase_subject(context, collection, name)
        elif action == "merge" and name in own and name != other:
            own[other] = own.get(other, []) + own.pop(name)
            people.update_subject(context, collection, name, other, None, merge=True)
        elif action == "move" and own and not truth[elsewhere]:
            truth = {collection: {}, elsewhere: own}
            collections.change_collection(context, collection, CollectionChange(name=elsewhere))
        serving, queries = context.gallery.current(), population.people(2)
        assert {name: len(index) for name, index in serving.indexes.items()} == {
            name: len(own) for name, own in truth.items() if own
        }
        for name, index in serving.indexes.items():
            found, exact = index.search(queries, 5), FixedGallery.of(truth[name], [128]).search(queries, 5)
            assert found.names == exact.names
            assert np.allclose(found.cosines, exact.cosines, atol=1e-5)
            for each, person in zip(found.names[0], found.ids[0], strict=True):
                assert len(found.several_photos.get(person, [None])) == len(truth[name][each])


def test_a_large_collection_gives_the_exact_verdicts_and_a_small_one_beside_it_the_exact_lists(context, population):
    crowd = population.people(stored_people.LARGEST_EXACT + 2000)
    add_crowd(context, "large", crowd)
    add_crowd(context, "small", few := population.other_photos(crowd[:300]))
    serving = context.gallery.current()
    assert [bool(serving.index(each).sketches) for each in ("large", "small")] == [True, False]
    probes = population.probes(np.vstack([crowd[:100], population.people(100)]))

    exact = FixedGallery(np.arange(len(crowd)).astype(str), crowd, {})
    found, expected = (serving.recogniser.decide(probes, each, 0.1) for each in (serving.index("large"), exact))
    assert [each.name for each in found] == [each.name for each in expected]
    assert sum(bool(each.name) for each in expected) > 20
    assert max(a.leads[0].score - b.leads[0].score for a, b in zip(found, expected, strict=True)) < 0.03
    exact = FixedGallery(np.arange(len(few)).astype(str), few, {})
    found, expected = (each.search(probes.vectors, 32) for each in (serving.index("small"), exact))
    assert np.allclose(found.cosines, expected.cosines, atol=1e-6)


def test_among_lookalikes_the_runners_up_still_hold_strangers_back(context, population):
    count = stored_people.LARGEST_EXACT + 100
    alike = population.other_photos(np.tile(np.full(128, 128**-0.5), (count + 100, 1)), (0.5, 0.7))
    add_crowd(context, "default", alike[:count])
    serving, strangers = context.gallery.current(), population.probes(alike[count:], (0.9, 0.98))
    unguarded = serving.recogniser.calibration.model_copy(update={"guard": Guard(allowance=Curve.level(99))})
    exact = FixedGallery(np.arange(count).astype(str), alike[:count], {})

    def mean_score(recogniser, gallery):
        return np.mean([each.leads[0].score for each in recogniser.decide(strangers, gallery, 0.01)])

    expected = mean_score(serving.recogniser, exact)
    assert mean_score(serving.recogniser.calibrated(unguarded), exact) > expected + 0.1
    assert mean_score(serving.recogniser, serving.index("default")) == pytest.approx(expected, abs=0.005)


def test_the_erased_and_the_expired_crowd_nobody_off_a_shortlist(context, population, monkeypatch):
    monkeypatch.setattr(stored_people, "LARGEST_EXACT", 100)
    monkeypatch.setattr(sketches, "_MOST_CHANGED", 10)
    crowd = population.people(1000)
    crowd[:400] = population.other_photos(np.tile(crowd[0], (400, 1)), (0.9, 0.99))
    add_crowd(context, "default", crowd)
    assert first_name(context, crowd[0]) == "0"
    with context.database.write() as write:
        ids = [subjects.find(write.connection, "default", str(row)) for row in range(400)]
        subjects.delete(write, ids[:300])
        for face in faces.of_subjects(write.connection, ids[300:]):
            faces.set_terms(write, face, faces.Terms(expires_at=time.time()))
    found = context.gallery.current().index("default").search(crowd[:1], 8)
    assert found.names == [list(map(str, 400 + np.argsort(-crowd[400:] @ crowd[0])[:8]))]


def test_erasure_leaves_no_entry_and_statistics_never_hold_one(context, population):
    add_crowd(context, "default", crowd := population.people(50))
    probes = population.probes(crowd[:2])
    with context.database.write() as write:
        erased = subjects.find(write.connection, "default", "0")
        filling.add_sightings(write, probes, [erased, None], [1.0, 2.0])
        write.connection.exec_driver_sql("ANALYZE")
    sampled = {tuple(row) for row in rows(context, "SELECT tablename, attname FROM pg_stats WHERE schemaname='public'")}
    assert {("search_entries", "id"), ("text_vault", "id")} <= sampled
    assert not {column for _, column in sampled} & {"data", "sketch", "embedding"}
    erasing.erase_subject(context, "default", "0")
    assert first_name(context, crowd[0]) != "0"
    assert rows(context, f"SELECT count(*), bool_or(id = {erased}) FROM search_entries") == [(49, False)]
    assert rows(context, "SELECT started_at FROM search_sightings LEFT JOIN sightings USING (id)") == [(2.0,)]


def test_a_switch_of_models_takes_in_what_changes_meanwhile_and_ends_the_old_search(context, monkeypatch):
    def enrol_one(person):
        enrol(context, Enrolment(person, "default", force=True), [Upload("a", photo(person))])

    def prepare_and_change(*arguments, prepare=indexing.prepare_space):
        prepare(*arguments)
        enrol_one(PEOPLE[3])
        erasing.erase_subject(context, "default", PEOPLE[0])

    for person in PEOPLE[:3]:
        enrol_one(person)
    before = context.gallery.current().index("default")
    monkeypatch.setattr(indexing, "prepare_space", prepare_and_change)
    switch(context, "starter-lcpcm")
    serving = context.gallery.current()
    (dimension,) = serving.recogniser.mapping.parts
    assert sorted(serving.index("default").search(np.ones((1, dimension)), 9).names[0]) == sorted(PEOPLE[1:4])
    assert rows(context, "SELECT vector_dims(embedding) FROM search_entries") == [(dimension,)] * 3
    with pytest.raises(LrfaceError, match="Another model was activated"):
        before.search(np.ones((1, 128)), 1)


def test_a_backup_restores_with_or_without_pgvector(context, population, tmp_path):
    add_crowd(context, "default", crowd := population.people(20))
    backup.save(context.database, file := tmp_path / "backup")
    add_photo(context, "default", "Later", later := population.people(1)[0])
    assert first_name(context, later) == "Later"
    for target in (context.settings, Settings(data_dir=tmp_path / "sqlite")):
        restoring.restore(target, file, replace=True)
        with closing(Context.open(target)) as restored:
            serving = restored.gallery.current()
            assert (serving.state.search, len(serving.index("default"))) == (target.search, 20)
            assert first_name(restored, crowd[7]) == "7"
    assert first_name(context, later) != "Later"


def test_turning_it_on_goes_on_after_a_crash_and_keeps_what_changed(context, population, monkeypatch):
    add_crowd(context, "default", crowd := population.people(20))
    with closing(Context.open(context.settings.model_copy(update={"search": "memory"}))) as plain:
        indexing.apply_setting(plain)
    with monkeypatch.context() as crashing, pytest.raises(TypeError):
        crashing.setattr(indexing, "prepare_space", None)
        indexing.apply_setting(context)
    erasing.erase_subject(context, "default", "3")
    add_photo(context, "default", "Later", crowd[3])
    assert (context.gallery.current().state.search, first_name(context, crowd[3])) == ("filling", "Later")
    indexing.apply_setting(context)
    assert [first_name(context, crowd[row]) for row in (3, 4)] == ["Later", "4"]
    assert rows(context, "SELECT size, (SELECT count(*) FROM search_entries) FROM search_sets") == [(20, 20)]


def test_a_running_replica_follows_the_setting_on_and_off_and_its_answers_stay(start, postgres, pgvector_url):
    first = start(database_url=pgvector_url)
    for person in PEOPLE[:6]:
        first.client.enroll(person, photo(person), photo(person, 1))
    first.client.record(photo(PEOPLE[0], 2), photo(PEOPLE[20]), keep_unknown=True)

    def answers(service):
        client = service.client
        probes = [tiny(person, 3, 24) for person in PEOPLE[4:8]]
        return client.identify(*probes), client.search_sightings(photo(PEOPLE[20], 1)), client.checkup()

    def tables():
        with psycopg.connect(pgvector_url) as connection:
            return connection.execute("SELECT count(*) FROM pg_tables WHERE tablename LIKE 'search%'").fetchone()[0]

    expected = answers(first)
    with postgres.pooled(pgvector_url) as pooled:
        second = start(database_url=pooled, search="pgvector")
        assert (tables(), answers(first), answers(second)) == (3, expected, expected)
        first.client.enroll("New", photo(PEOPLE[10]))
        assert second.name(photo(PEOPLE[10])) == "New"
        first.client.delete("New")
        assert second.name(photo(PEOPLE[10])) is None
        first.stop()
        first.start()
        assert (tables(), answers(first), answers(second)) == (0, expected, expected)


def test_what_it_lacks_is_named(pgvector_url, tmp_path):
    with pytest.raises(ValidationError, match="needs LRFACE_DATABASE_URL"):
        Settings(search="pgvector", database_url=None)
    role = pgvector_url.rpartition("/")[2]
    with psycopg.connect(pgvector_url) as connection:
        connection.execute(f"CREATE ROLE {role} LOGIN; GRANT CREATE ON SCHEMA public TO {role}")
    limited = Settings(data_dir=tmp_path, database_url=pgvector_url.replace("lrface@", f"{role}@"), search="pgvector")
    with closing(Context.open(limited)) as context:
        with pytest.raises(LrfaceError, match="CREATE EXTENSION vector"):
            indexing.apply_setting(context)
        with psycopg.connect(pgvector_url) as connection:
            connection.execute("CREATE EXTENSION vector")
        indexing.apply_setting(context)
        assert rows(context, "SELECT search FROM state") == [("pgvector",)]
