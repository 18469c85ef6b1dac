"""How sure a name must be, and what goes into it."""

import numpy as np
import pytest
from PIL import Image, ImageOps

from lrface.client import Client
from lrface.dataset_files import in_zip
from lrface.evaluation import dataset as datasets
from lrface.recognition import shipped
from lrface.recognition.gallery import FixedGallery
from lrface.recognition.mapping import Probes
from lrface.recognition.recogniser import Recogniser
from lrface.training.site_calibration import fit_site
from tests.support.faces import PEOPLE, dataset, encoded, photo, picture, scene, tiny, zipped
from tests.support.service import KEY, error_of, until


def face(client, image, **options):
    return client.identify(image, **options).results[0].faces[0]


def test_a_household_of_five_is_named_and_its_visitors_are_not(service):
    for person in PEOPLE[:5]:
        service.client.enroll(person, photo(person))
    names = {person: [service.name(tiny(person, number, 20)) for number in (1, 2, 3, 4)] for person in PEOPLE}
    assert sum(names[person].count(person) for person in PEOPLE[:5]) >= 14
    assert sum(name not in (None, person) for person in PEOPLE for name in names[person]) <= 1


def test_a_name_is_given_at_any_rate_above_the_stranger_chance(enrolled):
    probe = tiny(PEOPLE[0], 4, 12)
    first, *others = face(enrolled.client, probe).candidates
    assert 1e-8 < first.stranger_chance < 0.4
    assert [each.stranger_chance for each in others] == sorted(each.stranger_chance for each in others)
    assert enrolled.name(probe, stranger_rate=first.stranger_chance * 1.1) == PEOPLE[0]
    assert face(enrolled.client, probe, stranger_rate=first.stranger_chance * 0.9).reason == "weak_evidence"
    chance = enrolled.client.verify(probe, subject=PEOPLE[0]).faces[0].stranger_chance
    verdicts = [enrolled.client.verify(probe, subject=PEOPLE[0], stranger_rate=chance * by).same for by in (0.9, 1.1)]
    assert verdicts == [False, True]
    refused = enrolled.http.post("/identify", data={"stranger_rate": 0}, files={"images": probe})
    assert error_of(refused) == (422, "invalid_field")


def test_a_collections_rate_holds_at_once_there_alone_and_follows_it(start, database_url):
    service = start(database_url=database_url, workers=2)
    office, probe = Client(service.url, KEY, collection="office"), tiny(PEOPLE[0], 1)
    for client in (office, service.client):
        client.enroll("Ann", photo(PEOPLE[0]))
    usual, strict = face(office, probe).threshold, face(office, probe, stranger_rate=1e-6).threshold
    service.command("collections", "stranger-rate", "1e-6", "-c", "office")
    assert {face(Client(service.url, KEY, collection="office"), probe).threshold for _ in range(6)} == {strict}
    assert face(service.client, probe).threshold == face(office, probe, stranger_rate=0.01).threshold == usual < strict

    office.delete("Ann")
    office.enroll("Ann", photo(PEOPLE[0]))
    assert service.http.patch("/collections/office", json={"name": "annex"}).json()["stranger_rate"] == 1e-6
    annex = Client(service.url, KEY, collection="annex")
    assert face(annex, probe).threshold == strict
    assert "1e-06" in service.command("collections", "list").stdout
    assert (annex.set_stranger_rate(None).stranger_rate, face(annex, probe).threshold) == (None, usual)


def test_one_name_goes_to_one_face_of_an_image(enrolled):
    twice = encoded(scene([(PEOPLE[2], 4, 40, 60, 70), (PEOPLE[2], 0, 240, 60, 60), (PEOPLE[1], 0, 440, 60, 50)]))
    for result in enrolled.client.identify(twice, twice).results:
        found = [(each.candidates[0].subject, each.reason) for each in result.faces]
        assert found == [(PEOPLE[2], "already_named"), (PEOPLE[2], None), (PEOPLE[1], None)]


def test_verify_finds_the_person_in_a_group_and_passes_over_a_cut_off_bystander(enrolled):
    group = encoded(scene([(PEOPLE[20], 0, 40, 60, 120), (PEOPLE[0], 4, 300, 60, 70)]))
    verified = enrolled.client.verify(group, subject=PEOPLE[0])
    assert ([each.same for each in verified.faces], verified.same) == ([False, True], True)
    assert verified.score == verified.faces[1].score
    assert verified.faces[1].threshold > enrolled.client.verify(photo(PEOPLE[0]), subject=PEOPLE[0]).faces[0].threshold
    assert not enrolled.client.verify(group, subject=PEOPLE[1]).same

    crowded = encoded(scene([(PEOPLE[20], 0, 40, -58, 190), (PEOPLE[0], 4, 300, 100, 110)]))
    assert [each.box.x < 250 for each in enrolled.client.detect(crowded).results[0].faces] == [True, False]
    assert enrolled.client.verify(photo(PEOPLE[0]), reference=crowded).same
    assert enrolled.client.identify(crowded, same_person=True).fused.match.subject == PEOPLE[0]
    (recorded,) = enrolled.client.record(crowded, same_person=True).sightings
    assert recorded.subject == PEOPLE[0]


def test_many_photos_of_another_look_do_not_blur_the_one_that_fits(service):
    probe = tiny(PEOPLE[0], 1, 24)
    service.client.enroll("Ann", photo(PEOPLE[0]))
    alone = face(service.client, probe).match.score
    # Another person's photos stand for a look that has nothing in common with the first.
    service.client.enroll("Ann", *(photo(PEOPLE[7], number) for number in range(5)), force=True)
    assert alone - 0.8 < face(service.client, probe).match.score < alone
    assert service.name(tiny(PEOPLE[7], 5, 24)) == "Ann"


def test_more_frames_lose_no_names(enrolled):
    def named(count, spoilers=()):
        replies = [
            enrolled.client.identify(*(tiny(person, n, 14) for n in (3, 4, -1)[:count]), *spoilers, same_person=True)
            for person in PEOPLE[:10]
        ]
        return [reply.fused.match and reply.fused.match.subject for reply in replies]

    counts = [sum(name == person for name, person in zip(named(n), PEOPLE, strict=False)) for n in (1, 2, 3)]
    assert counts == sorted(counts)
    assert counts[-1] >= 8
    wall = encoded(Image.new("RGB", (30, 30), "grey"))
    assert named(3, [wall] * 5) == named(3)
    wrong_track = [tiny(PEOPLE[20], number, 30) for number in range(5)]
    assert (
        enrolled.client.identify(photo(PEOPLE[2], 4), *wrong_track, same_person=True).fused.match.subject == PEOPLE[2]
    )


def test_with_edgefaces_calibration_a_small_site_needs_a_wider_lead_over_a_lookalike():
    recogniser = Recogniser(shipped.network(), shipped.adapter().settings.calibration)
    axes, reasons = np.eye(128, dtype=np.float32), set()
    probe = Probes(axes[:1], np.array([0.8]))
    for second in np.linspace(0.7, 0.9, 21):
        cosines = [0.9, second, *[0] * 12]
        photos = {str(n): (each * axes[0] + (1 - each**2) ** 0.5 * axes[n + 1])[None] for n, each in enumerate(cosines)}
        (verdict,) = recogniser.decide(probe, FixedGallery.of(photos, (128,)), 0.01, top_k=2)
        assert verdict.reason == (None if verdict.leads[0].score - verdict.leads[1].score > 1.5 else "ambiguous")
        reasons.add(verdict.reason)
    assert (len(reasons), recogniser.calibration.lead_needed(1000)) == (2, 1)


def with_twins(person=PEOPLE[0]):
    """Five people, of whom two have one face."""
    twin = {f"twin/{n}.png": encoded(ImageOps.mirror(picture(person, n))) for n in range(4)}
    return dataset(PEOPLE[:4]) | twin


@pytest.mark.parametrize("person", PEOPLE[:3])
def test_a_calibration_that_stops_twins_helps_even_if_no_fold_could_foresee_them(person):
    site = datasets.read(in_zip(zipped(with_twins(person))), shipped.detector(), False, lambda _: None)
    recogniser = Recogniser.of(shipped.model())
    first = fit_site(recogniser, site, 0.01)
    second = fit_site(recogniser.calibrated(first.calibration), site, 0.01)
    assert (first.helps, second.helps) == (True, False)
    assert second.before.strangers < 0.75 * first.before.strangers


def test_calibrating_five_people_with_twins_tightens_that_collection_until_the_model_changes(enrolled):
    family, probe = Client(enrolled.url, KEY, collection="family"), tiny(PEOPLE[0], 3)
    family.enroll("Ann", photo(PEOPLE[0]))

    def scores():
        return [face(client, probe).candidates[0].score for client in (family, enrolled.client)]

    before = scores()
    report = family.wait(family.calibrate(zipped(with_twins()))).calibration
    assert (report.collection, report.people, report.applied) == ("family", 5, True)
    assert report.before.strangers > 1
    assert (scores()[0] < before[0], scores()[1]) == (True, before[1])
    assert [each.calibration for each in family.collections()] == [None, "current"]

    assert "lrface calibrate -c family" in enrolled.command("models", "activate", "starter-lcpcm").stderr
    assert [each.calibration for each in family.collections()] == [None, "outdated"]
    family.activate("default")
    assert (family.models().outdated_calibrations, scores()[0] < before[0]) == ([], True)
    family.reset_calibration()
    assert scores() == before


def test_a_calibration_that_would_not_help_is_not_applied(enrolled):
    enrolled.command("calibrate")  # a second has nothing to add
    before = face(enrolled.client, tiny(PEOPLE[0], 3))
    done = enrolled.command("calibrate")
    assert ("before" in done.stdout, "after" in done.stdout, "stays as it was" in done.stderr) == (True, True, True)
    assert face(enrolled.client, tiny(PEOPLE[0], 3)) == before
    too_few = enrolled.client.calibrate(zipped(dataset(PEOPLE[:4])))
    assert until(lambda: enrolled.client.job(too_few.id).error).code == "too_few_people"
