"""Choosing a face by its box, metadata, search, and an image as the whole body."""

import pytest

from lrface.client import Client
from tests.support.faces import PEOPLE, encoded, photo, scene
from tests.support.service import error_of

ANN = PEOPLE[0]


@pytest.mark.parametrize("degrees", [0, 90])
def test_each_face_of_a_group_is_chosen_by_its_box(service, degrees):
    placed = [(PEOPLE[0], 0, 0, 0, 112), (PEOPLE[1], 0, 100, 20, 80), (PEOPLE[2], 0, 170, 20, 300)]
    group = encoded(scene(placed).rotate(degrees, expand=True))
    faces = service.client.detect(group, rotate=degrees).results[0].faces
    for person, face in zip((PEOPLE[2], PEOPLE[0], PEOPLE[1]), faces, strict=True):
        (enrolled,) = service.client.enroll(person, group, box=face.box).faces
        assert enrolled.size_px == pytest.approx(face.size_px, rel=0.15)
        assert service.name(photo(person)) == person


@pytest.mark.parametrize(
    ("fields", "code"),
    [
        ({"box": "400,200,90,90"}, "no_face"),
        ({"box": "9000,0,90,90"}, "no_face"),
        ({"box": "0,0,0,0"}, "no_face"),
        ({"box": "1,2,3"}, "invalid_field"),
        ({"box": "0,0,90,90", "aligned": "true"}, "invalid_field"),
    ],
)
def test_a_box_without_a_face_enrols_nobody(service, fields, code):
    files = {"images": encoded(scene([(ANN, 0, 0, 0, 112)]))}
    assert error_of(service.http.post("/enroll", data={"subject": "Ann", **fields}, files=files)) == (422, code)


def test_only_admin_keys_get_a_matchs_metadata(service):
    service.client.enroll("Ann", photo(ANN), metadata={"team": "night"})
    reply = service.client.identify(photo(ANN), same_person=True)
    assert reply.results[0].faces[0].match.metadata == reply.fused.match.metadata == {"team": "night"}
    for role in ("identify", "enrol"):
        headers = {"X-API-Key": service.client.create_key(role, role).key}
        text = service.http.post("/identify", files={"images": photo(ANN)}, headers=headers).text
        assert ("Ann" in text, "metadata" in text) == (True, False)


def test_search_ignores_case_accents_and_underscores_and_reads_metadata(service):
    oscar, soren = "Óscar_de_la_Hoya", "Søren Groß"
    service.client.enroll(oscar, photo(ANN), metadata={"teams": ["Café"], "badge": 4711})
    service.client.enroll(soren, photo(PEOPLE[1]))
    expected = {"oscar de": [oscar], "SOREN_gross": [soren], "cafe": [oscar], "471": [oscar], "badge": [], "%": []}
    assert {text: [each.subject for each in service.client.subjects(text)] for text in expected} == expected
    page = service.http.get("/subjects", params={"search": "o", "offset": 1}).json()
    assert (page["total"], [(each["subject"], each["face_count"]) for each in page["subjects"]]) == (2, [(oscar, 1)])


@pytest.mark.parametrize("kind", ["image/png", "application/x-www-form-urlencoded", ""])
def test_identify_takes_an_image_as_the_body(service, kind):
    with Client(service.url, service.http.headers["X-API-Key"], collection="north") as north:
        north.enroll("Ann", photo(ANN))

    def post(query):
        return service.http.post(f"/identify?{query}", content=photo(ANN), headers={"Content-Type": kind})

    assert post("collection=north&top_k=1").json()["results"][0]["faces"][0]["match"]["subject"] == "Ann"
    assert error_of(post("colection=north")) == (422, "unknown_field")
    assert error_of(post("top_k=0")) == (422, "invalid_field")


def test_both_databases_answer_the_lookups(start, database_url):
    client = start(database_url=database_url).client
    client.enroll("Zoë", photo(ANN), metadata={"team": "night"})
    assert client.identify(photo(ANN)).results[0].faces[0].match.metadata == {"team": "night"}
    assert client.enroll("Zoë", photo(ANN, 1), photo(PEOPLE[12])).rejected[0].code == "not_this_person"
    client.enroll("Twin", photo(ANN), force=True)
    assert [(each.subject, each.face_count) for each in client.subjects("zoe")] == [("Zoë", 2)]
    assert [pair.subjects for pair in client.checkup(photos_a_request=1).duplicates] == [["Twin", "Zoë"]]


def test_a_merge_whose_metadata_would_be_too_large_is_refused_and_changes_nothing(service):
    for number, name in enumerate(("Ann", "Annie")):
        service.client.enroll(name, photo(ANN, number), force=True)
        service.http.patch(f"/subjects/{name}", json={"metadata": {name: "x" * 10_000}}).raise_for_status()
    reply = service.http.patch("/subjects/Annie", json={"subject": "Ann", "merge": True})
    assert (reply.status_code, reply.json()["error"]["code"]) == (409, "too_much_metadata")
    assert [len(service.client.subject(name).faces) for name in ("Ann", "Annie")] == [1, 1]


def test_deleting_an_emptied_collection_takes_its_settings(service):
    service.client.enroll("Ann", photo(ANN))
    service.http.patch("/collections/default", json={"stranger_rate": 0.2}).raise_for_status()
    service.http.delete("/subjects/Ann").raise_for_status()
    assert [service.http.delete("/collections/default").status_code for _ in range(2)] == [204, 404]
    service.client.enroll("Ann", photo(ANN))
    assert service.http.get("/collections/default").json()["stranger_rate"] is None
