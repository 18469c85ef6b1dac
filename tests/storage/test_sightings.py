"""Sightings and corrections, through a running service on both databases."""

import base64
import csv
import io

import pytest

from lrface.client import Client
from lrface.errors import LrfaceError
from lrface.storage import backup
from tests.support.faces import PEOPLE, photo, tiny
from tests.support.postgres import with_pgvector
from tests.support.service import Service, error_of, until
from tests.support.storage import all_bytes, context_of

ANN, BOB, STRANGER, OTHER = PEOPLE[0], PEOPLE[1], PEOPLE[20], PEOPLE[25]


@pytest.fixture(scope="module", params=["sqlite", "postgresql", "pgvector"])
def site(request, tmp_path_factory):
    url = request.getfixturevalue("postgres").new_database() if request.param != "sqlite" else None
    search = "pgvector" if request.param == "pgvector" else None
    service = Service(
        tmp_path_factory.mktemp("site"), database_url=with_pgvector(url) if search else url, search=search
    )
    service.start()
    yield service
    service.kill()


@pytest.fixture
def client(site):
    for person in PEOPLE[:5]:
        site.client.enroll(person, photo(person, 0), photo(person, 1))
    yield site.client
    site.http.delete("/collections/default")


def seen(client, person, number=2, **fields):
    (sighting,) = client.record(photo(person, number), **{"keep_unknown": True} | fields).sightings
    return sighting


def crop_of(site, sighting):
    return site.http.get(f"/sightings/{sighting.id}/image").content[-600:]


def test_only_what_is_asked_for_is_recorded_and_the_gallery_is_not_written(site, client):
    with context_of(site) as context:
        revision = context.database.revision()
        client.identify(photo(ANN, 2))
        recorded = client.record(photo(ANN, 2), photo(STRANGER), place="gate")
        assert context.database.revision() == revision
    assert (recorded.faces, [(each.subject, each.place) for each in recorded.sightings]) == (2, [(ANN, "gate")])
    assert client.sightings() == recorded.sightings


@pytest.mark.parametrize("site", ["postgresql", "pgvector"], indirect=True)
def test_a_sighting_does_not_wait_for_a_write_to_the_gallery(site, client):
    with context_of(site) as context, context.database.write():
        assert seen(client, ANN).subject == ANN


def test_filters_and_each_days_first_and_last_time(site, client):
    site.http.patch(f"/subjects/{ANN}", json={"subject": "=Ånn()"})
    for moment in ("01T08:00", "01T12:00", "01T17:30", "01T23:30"):
        seen(client, ANN, taken_at=f"2026-07-{moment}:00Z")
    bob, stranger = seen(client, BOB, place="gate", taken_at="2026-07-03T09:00:00Z"), seen(client, STRANGER)
    assert client.sightings(place="gate") == client.sightings(subject=BOB) == [bob]
    assert client.sightings(unknown=True) == [stranger]
    assert len(client.sightings(since="2026-07-01T12:00:00Z", until="2026-07-02T00:00:00Z")) == 3
    assert list(csv.reader(io.StringIO(client.attendance(timezone="Europe/Paris").decode("utf-8-sig")))) == [
        ["date", "subject", "first", "last"],
        ["2026-07-01", "'=Ånn()", "10:00:00", "19:30:00"],
        ["2026-07-02", "'=Ånn()", "01:30:00", "01:30:00"],
        ["2026-07-03", BOB, "11:00:00", "11:00:00"],
    ]
    assert error_of(site.http.get("/sightings/attendance?timezone=Mars")) == (422, "invalid_field")


def test_a_photo_finds_its_sightings_under_any_model(client):
    wanted = seen(client, STRANGER)
    seen(client, OTHER), seen(client, ANN)
    found = client.search_sightings(photo(STRANGER, 3)).results
    assert [(each.sighting == wanted, each.same) for each in found] == [(True, True), (False, False), (False, False)]
    client.reject(BOB, wanted.id)
    client.activate("starter-lcpcm")
    try:
        until(lambda: client.search_sightings(photo(STRANGER, 2)).searched == 3)
        assert client.search_sightings(photo(STRANGER, 2)).results[0].sighting.id == wanted.id
        assert client.identify(photo(BOB, 0)).results[0].faces[0].candidates[0].subject == BOB
    finally:
        client.activate("default")


def test_a_group_is_named_in_one_step_and_that_is_undone(site, client):
    ids = {person: {seen(client, person, number).id for number in (2, 3, 4)} for person in (STRANGER, OTHER)}
    groups = [{each.id for each in group.sightings} for group in client.unknown_groups()]
    assert sorted(groups, key=min) == sorted(ids.values(), key=min)
    assert {(each.subject, each.confirmed) for each in client.confirm("Zoe", *ids[STRANGER])} == {("Zoe", True)}
    assert site.name(photo(STRANGER, 6)) == "Zoe"
    with pytest.raises(LrfaceError, match="Undo that first"):
        client.confirm(ANN, *ids[STRANGER])
    assert {(each.subject, each.confirmed) for each in client.undo_corrections(*ids[STRANGER])} == {(None, False)}
    assert (site.name(photo(STRANGER, 6)), "Zoe" in site.names()) == (None, False)


def test_a_rejected_face_loses_the_name_and_its_owner_keeps_it(site, client):
    client.enroll(ANN, photo(STRANGER, 0), force=True)
    wrong = seen(client, STRANGER)
    assert wrong.subject == ANN
    (rejected,) = client.reject(ANN, wrong.id)
    assert (rejected.subject, rejected.score, rejected.rejected) == (None, None, [ANN])
    assert (site.name(photo(STRANGER, 2)), site.name(photo(ANN, 2))) == (None, ANN)
    assert client.identify(photo(STRANGER, 2)).results[0].faces[0].reason == "rejected"
    assert [client.verify(photo(each, 2), subject=ANN).same for each in (STRANGER, ANN)] == [False, True]
    assert client.undo_corrections(wrong.id) == [wrong]
    assert site.name(photo(STRANGER, 2)) == ANN
    assert client.verify(photo(STRANGER, 2), subject=ANN).same


@pytest.mark.parametrize("site", ["sqlite"], indirect=True)
def test_confirmed_small_frames_are_real_small_faces_to_a_calibration(site, client):
    (small,) = client.record(tiny(ANN, 4), tiny(ANN, 5), aligned=True, same_person=True, keep_unknown=True).sightings
    client.confirm(ANN, small.id)
    assert sorted(face.size_px < 20 for face in client.subject(ANN).faces) == [False, False, True, True]
    job_id = site.http.post("/calibrate").json()["id"]
    assert "real small faces" in until(lambda: client.job(job_id).calibration, 120).protocol
    client.reset_calibration()


def test_undoing_what_a_person_rests_on_keeps_their_other_confirmed_sightings(client):
    first, twin = seen(client, STRANGER), seen(client, STRANGER)
    client.confirm("Zoe", first.id)
    client.confirm("Zoe", twin.id)  # it adds no frame
    client.undo_corrections(first.id)
    assert client.sightings() == [twin, first]


def test_merging_erasing_and_backups_reach_sightings(site, client, tmp_path):
    ann, bob, stranger = (seen(client, person) for person in (ANN, BOB, STRANGER))
    crops = [crop_of(site, each) for each in (ann, bob, stranger)]
    with context_of(site) as context:
        (exported,) = client.export(ANN).sightings
        assert (exported.id, base64.b64decode(exported.images[0])[-600:]) == (ann.id, crops[0])
        backup.save(context.database, tmp_path / "saved")
        site.http.patch(f"/subjects/{BOB}", json={"subject": ANN, "merge": True})
        assert len(client.sightings(subject=ANN)) == 2
        site.http.delete(f"/subjects/{ANN}")
        assert client.sightings() == [stranger]
        assert [crop in all_bytes(site) for crop in crops] == [False, False, True]
        site.http.delete("/collections/default")
        assert crops[2] not in all_bytes(site)
        with backup.opened(tmp_path / "saved") as saved:
            backup.restore(context.database, saved, replace=True)
    assert client.sightings() == [stranger, bob, ann]
    assert crop_of(site, ann) == crops[0]


def test_a_confined_key_sees_no_other_collections_sightings(site, client):
    sighting = seen(client, ANN)
    outsider, door = client.create_key("k", "admin", "other").key, client.create_key("k").key
    assert Client(site.url, outsider).sightings() == []
    for key, status in [(outsider, 404), (door, 403)]:
        headers, body = {"X-API-Key": key}, {"sightings": [sighting.id]}
        replies = [
            site.http.get(f"/sightings/{sighting.id}", headers=headers),
            site.http.get(f"/sightings/{sighting.id}/image", headers=headers),
            site.http.delete(f"/sightings/{sighting.id}", headers=headers),
            site.http.post("/sightings/undo", json=body, headers=headers),
            site.http.post("/sightings/confirm", json=body | {"subject": "x"}, headers=headers),
            site.http.post("/sightings/reject", json=body | {"subject": ANN}, headers=headers),
        ]
        assert {reply.status_code for reply in replies} == {status}


def test_unknown_faces_expire_first_but_for_a_rejected_one(start):
    service = start(unknown_days=3 / 86400)
    service.client.enroll(ANN, photo(ANN))
    named, rejected = seen(service.client, ANN, 0), seen(service.client, OTHER)
    service.client.reject(ANN, rejected.id)
    crop = crop_of(service, seen(service.client, STRANGER))
    until(lambda: crop not in service.stored_bytes())
    assert [each.id for each in service.client.sightings()] == [rejected.id, named.id]
