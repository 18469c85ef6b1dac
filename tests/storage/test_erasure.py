"""Erasure takes all that it should, and nothing else."""

import base64
import hashlib
import re
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from random import Random

import numpy as np
import pytest

from lrface.client import Client
from lrface.errors import LrfaceError
from lrface.recognition import model_file
from lrface.recognition.model import name_digest
from lrface.services import erasing, people, pruning
from lrface.storage import faces, subjects
from tests.support.faces import PEOPLE, dataset, photo, tiny, zipped
from tests.support.service import KEY, error_of, until
from tests.support.storage import add_person, all_bytes, context_of, frozen_job_process, on_sqlite


def hashes_of(name):
    digest = hashlib.sha256(name.encode()).digest()[:8]
    return [digest, digest.hex().encode()]


def prototypes_by_person(service):
    mapping = model_file.load(service.client.export_model(service.client.health().model.id)).mapping
    names = {name_digest(name): name for name in PEOPLE}
    return Counter(names[row.tobytes()] for row in mapping.owners)


def train_ds(service, files=None):
    return service.client.wait(service.client.train(files and zipped(files), method="ds-lda", activate=True)).model


@on_sqlite
def test_churn_leaves_no_erased_byte_and_reuses_the_space(context):
    rng, alive, erased, sizes = Random(0), {}, set(), []
    for _ in range(12):
        with context.database.write() as write:
            alive |= {add_person(write, name): name for name in (f"N{rng.getrandbits(48):012x}Z" for _ in range(150))}
            doomed = rng.sample(sorted(alive), max(0, len(alive) - 300))
            faces.delete(write, faces.of_subjects(write.connection, doomed))
            subjects.delete(write, doomed)
            erased |= {alive.pop(subject_id) for subject_id in doomed}
        context.database.purge_log()
        sizes.append(context.database.file.stat().st_size)
    stored = b"".join(path.read_bytes() for path in context.settings.data_dir.iterdir())
    assert set(re.findall(rb"n[0-9a-f]{12}z", stored.lower())) == {name.lower().encode() for name in alive.values()}
    assert len(erased) == 1500
    assert [name for name in erased if hashes_of(name)[0] in stored] == []
    assert sizes[-1] < 1.1 * sizes[3]


def test_erasure_reaches_crops_vectors_uploads_and_prototypes(start, database_url):
    service, name = start(database_url=database_url), "Erasmus Zyxwv"
    client = service.client
    client.enroll(
        "Earlier Zyxwv", photo(PEOPLE[0]), photo(PEOPLE[0], 1), metadata={"badge": "Zyxwv-7"}, consent="Zyxwv's form"
    )
    for person in PEOPLE[1:8]:
        client.enroll(person, photo(person), photo(person, 1))
    files = dataset(PEOPLE[1:8]) | {f"Earlier Zyxwv/{number}.png": photo(PEOPLE[0], number) for number in range(4)}
    trained = client.wait(client.train(zipped(files), method="ds-lda", activate=True)).model
    client.rename("Earlier Zyxwv", name)
    export, mapping = client.export(name), model_file.load(client.export_model(trained)).mapping
    assert export.prototype_of == [trained]
    theirs = [row.tobytes() == name_digest("Earlier Zyxwv") for row in mapping.owners]
    traces = [b"Zyxwv", *(base64.b64decode(jpeg)[900:940] for jpeg in export.images.values())]
    traces += [np.array(vector, np.float32).tobytes()[:16] for vector in export.vectors.values()]
    traces += [row.tobytes()[500:700] for row in mapping.prototypes[theirs]]
    before = all_bytes(service)
    assert sum(trace in before for trace in traces) >= len(traces) - 2  # some straddle two pages
    traces += [digest for each in ("Earlier Zyxwv", name) for digest in hashes_of(each)]

    client.delete(name)
    successor = client.health().model
    assert (successor.id != trained, successor.method) == (True, "ds-lda")
    everything = all_bytes(service) + client.export_model(successor.id) + service.log.read_bytes()
    assert [trace for trace in traces if trace in everything] == []
    assert error_of(service.http.get(f"/models/{trained}")) == (404, "unknown_model")
    leads = [
        result.faces[0].candidates[0].subject
        for result in client.identify(*(tiny(person, 2, 24) for person in PEOPLE[1:8])).results
    ]
    assert leads == PEOPLE[1:8]


def test_somebody_erased_while_a_job_runs_is_not_in_its_model(enrolled):
    annex = Client(enrolled.url, enrolled.client.create_key("annex", "admin", "annex").key)
    for person in (PEOPLE[1], PEOPLE[10]):  # a namesake, and somebody who is enrolled only there
        annex.enroll(person, photo(PEOPLE[20]), force=True)
    job = enrolled.client.train(zipped(dataset(PEOPLE[:12])), method="ds", aligned=True, activate=True)
    process = frozen_job_process(enrolled)
    try:
        enrolled.client.delete(PEOPLE[0])
        annex.delete(PEOPLE[1])
        annex.delete(PEOPLE[10])
        enrolled.http.delete(f"/subjects/{PEOPLE[11]}")  # only in the zip
    finally:
        process.resume()
    enrolled.client.wait(job)
    assert set(prototypes_by_person(enrolled)) == set(PEOPLE[1:10])
    # The write-ahead log is truncated just after the job is seen to end.
    until(lambda: hashes_of(PEOPLE[0])[1] not in all_bytes(enrolled), seconds=15)


def test_a_namesake_in_another_collection_does_not_reach_a_model(enrolled):
    trained = train_ds(enrolled, dataset(PEOPLE[:11], 3))  # the last of them is only in the zip
    confined = Client(enrolled.url, enrolled.client.create_key("annex", "admin", "annex").key)
    for person in (PEOPLE[0], PEOPLE[10]):
        confined.enroll(person, photo(PEOPLE[20]), force=True)
        assert confined.export(person).prototype_of == []
        confined.rename(person, "Other")
        confined.rename("Other", person)
        confined.delete(person)
    annex = Client(enrolled.url, KEY, collection="annex")
    annex.enroll(PEOPLE[0], photo(PEOPLE[20]))
    annex.delete(PEOPLE[0])
    assert enrolled.client.health().model.id == trained

    enrolled.client.enroll(PEOPLE[10], photo(PEOPLE[10]))
    assert enrolled.client.export(PEOPLE[10]).prototype_of == [trained]
    enrolled.client.rename(PEOPLE[10], "Renamed")
    enrolled.client.delete("Renamed")
    assert set(prototypes_by_person(enrolled)) == set(PEOPLE[:10])


@pytest.mark.parametrize("files", [None, dataset(PEOPLE[:11], 3)], ids=["enrolled", "zip"])
def test_deleting_a_photo_drops_only_what_it_made(enrolled, files):
    trained, before = train_ds(enrolled, files), prototypes_by_person(enrolled)
    later = enrolled.client.enroll(PEOPLE[0], photo(PEOPLE[0], 3)).faces[0].id
    enrolled.http.delete(f"/faces/{later}").raise_for_status()
    assert enrolled.client.health().model.id == trained
    enrolled.http.delete(f"/faces/{enrolled.client.subject(PEOPLE[0]).faces[0].id}").raise_for_status()
    assert before - prototypes_by_person(enrolled) == {PEOPLE[0]: 2}  # the photo, and its mirrored copy
    if files:
        enrolled.client.delete(PEOPLE[10])
        assert PEOPLE[10] not in prototypes_by_person(enrolled)


def test_an_imported_model_loses_all_that_a_deleted_photo_may_have_made(enrolled):
    client, trained = enrolled.client, train_ds(enrolled)
    client.activate(copy := client.import_model(client.export_model(trained)).id)
    later = client.enroll(PEOPLE[0], photo(PEOPLE[0], 3)).faces[0].id
    enrolled.http.delete(f"/faces/{later}").raise_for_status()
    assert client.health().model.id == copy
    enrolled.http.delete(f"/faces/{client.subject(PEOPLE[0]).faces[0].id}").raise_for_status()
    assert set(prototypes_by_person(enrolled)) == set(PEOPLE[1:10])


def test_a_renewal_or_merge_that_comes_first_is_seen_by_an_erasure(context):
    with context.database.write() as write:
        renewed, merged, target = (add_person(write, name, time.time() - 1) for name in ("Ann", "Bea", "Cy"))
        faces.set_terms(write, faces.of_subjects(write.connection, [target])[0], faces.Terms())
    assert len(context.gallery.current().index("default")) == 1
    with ThreadPoolExecutor(1) as pool, context.database.write() as write:
        erasure = pool.submit(erasing.erase_expired, context)
        time.sleep(0.3)  # for it to see both as expired, and queue behind this write
        faces.set_terms(write, faces.of_subjects(write.connection, [renewed])[0], faces.Terms())
        faces.move(write, merged, target)
        subjects.delete(write, [merged])
    erasure.result()
    listed = people.list_subjects(context, "default", 0, 10).subjects
    assert [(each.subject, each.face_count) for each in listed] == [("Ann", 1), ("Cy", 1)]
    found = context.gallery.current().index("default").search(np.ones((1, 128), np.float32), 2)
    assert (sorted(found.names[0]), found.several_photos) == (["Ann", "Cy"], {})


def test_a_collection_of_several_batches_is_erased_whole(context):
    with context.database.write() as write:
        for number in range(1001):
            subjects.create(write, "default", f"p{number}")
    assert erasing.erase_collection(context, "default") == 1001
    assert people.all_names(context, "default") == []


def test_expiry_under_two_workers_leaves_one_model_even_after_a_crash(start):
    service = start(workers=2)
    for person in PEOPLE[:8]:
        service.client.enroll(person, photo(person), photo(person, 1))
    trained = train_ds(service)
    soon = datetime.now(UTC) + timedelta(seconds=2)
    for person in PEOPLE[:3]:
        service.client.enroll(person, photo(person), photo(person, 1), expires_at=soon)
    until(lambda: service.client.health().model.id != trained and service.names() == sorted(PEOPLE[3:8]))
    with context_of(service) as context, context.database.write() as write:  # all that a crashed erasure has done
        subjects.delete(write, [subjects.find(write.connection, "default", PEOPLE[3])])
    with context_of(service) as context:
        until(lambda: not pruning.outdated_models(context))
    assert set(prototypes_by_person(service)) == set(PEOPLE[4:8])
    assert [model.active for model in service.client.models().models if not model.shipped] == [True]


def test_an_enrol_key_can_only_add(service):
    admin, desk = service.client, Client(service.url, service.client.create_key("desk", "enrol").key)
    later = datetime.now(UTC) + timedelta(days=1)
    desk.enroll("Ann", photo(PEOPLE[0]), metadata={"team": "night"}, consent="form 17")
    before = admin.subject("Ann")
    assert (before.metadata, before.faces[0].consent) == ({"team": "night"}, "form 17")
    for terms in ({}, {"metadata": {}, "consent": "mine", "expires_at": later}):
        (again,) = desk.enroll("Ann", photo(PEOPLE[0]), **terms).faces
        assert (again.duplicate, again.consent, again.expires_at) == (True, None, None)
        assert admin.subject("Ann") == before
    desk.enroll("Ann", photo(PEOPLE[0], 1), metadata={"team": "day"}, expires_at=later)
    assert (admin.subject("Ann").metadata, len(admin.subject("Ann").faces)) == ({"team": "night"}, 2)

    service.http.post("/api/v1/recognition/subjects", json={"subject": "Bea"}).raise_for_status()
    with pytest.raises(LrfaceError, match="would be erased"):
        desk.enroll("Bea", photo(PEOPLE[1]), expires_at=later)
    (renewed,) = admin.enroll("Ann", photo(PEOPLE[0]), expires_at=later).faces
    assert (renewed.consent, renewed.expires_at.date()) == ("form 17", later.date())


def test_taking_back_a_confirmation_takes_its_frames_out_of_a_model(service):
    for person in PEOPLE[:3]:
        service.client.enroll(person, photo(person), photo(person, 1))
    (sighting,) = service.client.record(tiny(PEOPLE[0], 2, 24), keep_unknown=True).sightings
    service.client.confirm(PEOPLE[0], sighting.id)
    train_ds(service)
    before = prototypes_by_person(service)
    service.client.undo_corrections(sighting.id)
    assert before - prototypes_by_person(service) == {PEOPLE[0]: 1}
