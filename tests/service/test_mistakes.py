"""Photos that contradict the gallery: refused at enrolment, and found by the check-up."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from lrface.client import Client
from lrface.errors import LrfaceError
from lrface.recognition import shipped
from lrface.recognition.gallery import FixedGallery
from lrface.recognition.mapping import Probes, unit
from lrface.recognition.recogniser import Recogniser
from lrface.services.contradictions import PhotoJudge
from tests.support.faces import PEOPLE, encoded, photo, picture, scene
from tests.support.service import error_of

ANN, BOB, STRANGER = PEOPLE[0], PEOPLE[1], PEOPLE[12]


def refusals(client, name, *images):
    try:
        rejected = client.enroll(name, *images).rejected
    except LrfaceError as error:
        rejected = error.rejected
    return [(each.filename, each.code, each.looks_like) for each in rejected]


def test_a_photo_of_somebody_else_is_refused_unless_forced(enrolled):
    client = enrolled.client
    for name in (BOB, "Annie"):
        assert refusals(client, name, ("a", photo(ANN, 3))) == [("a", "somebody_else", ANN)]
    assert "Annie" not in enrolled.names()
    assert refusals(client, ANN, ("a", photo(ANN, 3)), ("b", photo(STRANGER))) == [("b", "not_this_person", None)]
    client.enroll(BOB, photo(ANN, 3), force=True)
    assert client.enroll(BOB, photo(ANN, 3)).faces[0].duplicate


def test_a_lookalike_is_refused_only_if_identifying_would_be_as_sure():
    recogniser = Recogniser.of(shipped.model())
    judge, faces = (
        PhotoJudge.of(recogniser),
        [shipped.detector().find(np.asarray(picture(each)))[0] for each in PEOPLE[:13]],
    )
    *enrolled, stranger = recogniser.mapping.gallery([each.face for each in faces])
    gallery = FixedGallery.of({name: each[None] for name, each in zip(PEOPLE, enrolled, strict=False)}, (128,))
    lookalikes = 0.9 * unit(stranger + np.linspace(0, 3, 60)[:, None] * enrolled[0])
    probes = Probes(unit(lookalikes), judge.trust(lookalikes))
    named = [each.name for each in recogniser.decide(probes, gallery, judge.limits.others_chance)]
    assert [leads[0].name if leads else None for leads in judge.others(lookalikes, [""] * 60, gallery)] == named
    assert (named[0], named[-1]) == (None, ANN)


def test_a_new_persons_photos_outvote_a_stray_one(service):
    images = ("stray", photo(STRANGER)), *(photo(ANN, number) for number in range(3))
    assert refusals(service.client, "Ann", *images) == [("stray", "not_this_person", None)]


def test_of_one_face_sent_under_several_names_at_once_one_is_taken(service):
    with ThreadPoolExecutor(4) as pool:
        refused = list(pool.map(lambda name: refusals(service.client, name, photo(ANN)), "abcd"))
    (name,) = service.names()
    assert sorted(refused) == [[], *[[("image", "somebody_else", name)]] * 3]


def test_other_collections_and_compreface_are_not_checked(enrolled):
    annex = Client(enrolled.url, enrolled.client.create_key("annex", "enrol", "annex").key)
    assert refusals(annex, "Visitor", photo(ANN)) == []
    assert enrolled.http.post("/api/v1/recognition/faces?subject=Annie", files={"file": photo(ANN)}).status_code == 201


def test_the_checkup_finds_duplicates_odd_photos_and_poor_people(enrolled):
    client = enrolled.client
    assert client.checkup().model_dump() == {
        "people": 10,
        "duplicates": [],
        "odd_photos": [],
        "poor_subjects": [],
        "next": None,
    }
    client.enroll("Annie", photo(ANN, 1), force=True)
    misfiled = client.enroll("Cy", photo(BOB, 1), photo(STRANGER), force=True).faces[0].id
    client.enroll("Far", encoded(scene([(PEOPLE[13], 0, 100, 100, 42)], (200, 200))))
    for report in (client.checkup(), client.checkup(photos_a_request=2)):
        assert report.people == 13
        assert [pair.subjects for pair in report.duplicates] == [["Annie", ANN]]
        assert [(each.subject, each.face_id, each.looks_like) for each in report.odd_photos] == [("Cy", misfiled, BOB)]
        assert [each.subject for each in report.poor_subjects] == ["Far"]
    desk = {"X-API-Key": client.create_key("desk", "enrol").key}
    assert error_of(enrolled.http.get("/checkup", headers=desk)) == (403, "forbidden")


def test_the_papers_methods_check_nothing(enrolled):
    enrolled.client.activate("starter-lcpcm")
    assert refusals(enrolled.client, "Annie", photo(ANN)) == []
    with pytest.raises(LrfaceError, match="needs a deep model"):
        enrolled.client.checkup()
