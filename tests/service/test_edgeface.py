"""The whole path of EdgeFace, with its authors' real file."""

from dataclasses import replace

import numpy as np
import onnx
import pytest
from onnx import numpy_helper
from PIL import Image

from lrface.recognition import shipped
from lrface.recognition.backbone import InputFormat, OnnxBackbone
from lrface.recognition.checkpoint import state_dict
from lrface.recognition.edgeface import EdgeFace
from lrface.recognition.edgeface_graph import quick_graph
from lrface.recognition.fusion import FusedMapping
from lrface.recognition.graphs import with_weights
from lrface.recognition.mapping import unit
from lrface.recognition.portraits import portrait
from lrface.runtime import open_session
from lrface.vision.camera import shrunken
from lrface.vision.decode import Picture, Upload
from tests.support.faces import PEOPLE, encoded, photo, picture, tiny
from tests.support.service import error_of, reference

KNOWN, STRANGERS = PEOPLE[:12], PEOPLE[12:]


@pytest.fixture(scope="module")
def checkpoint():
    return reference("models/edgeface_xs_q.pt")


@pytest.fixture(scope="module")
def faces():
    return [portrait(Picture(Upload("a", photo(person))), shipped.detector(), False).face for person in PEOPLE[:8]]


def enrolled(service):
    for person in KNOWN:
        service.client.enroll(person, photo(person))
    return service


def answers(service, people, height=18):
    probes = [(person, tiny(person, number, height)) for person in people for number in (1, 2, 3, 4)]
    results = service.client.identify(*(image for _, image in probes)).results
    return [(person, result.faces[0]) for (person, _), result in zip(probes, results, strict=True) if result.faces]


def agree(judged, others):
    """Photos that are embedded together and one by one differ in their last bits, which can tip a rounding."""
    return all(
        (face.reason, face.candidates[0].subject, face.candidates[0].score)
        == (other.reason, other.candidates[0].subject, pytest.approx(other.candidates[0].score, abs=0.002))
        for (_, face), (_, other) in zip(judged, others, strict=True)
    )


def right(judged):
    return sum(bool(face.match and face.match.subject == person) for person, face in judged)


def test_its_192_numbers_hold_the_cosines_of_the_original_512(checkpoint, faces):
    ours = EdgeFace(shipped.adapter(), checkpoint.read_bytes()).embed(faces)
    theirs = OnnxBackbone(reference("models/edgeface_xs.onnx").read_bytes(), InputFormat()).embed(faces)
    assert ours.shape == (8, 192)
    errors = np.abs(ours @ ours.T - theirs @ theirs.T)  # 8 bits cause them
    assert errors.mean() < 0.01
    assert errors.max() < 0.05


@pytest.mark.parametrize("tuned", [False, True])
def test_the_quick_graph_agrees_with_the_plain_one(checkpoint, faces, tuned):
    weights = state_dict(checkpoint.read_bytes())
    weights = shipped.adapter().added_to(weights) if tuned else weights
    plain = with_weights(shipped.adapter().graph, weights)
    crops = np.array([each.crop(112) for face in faces for each in (face, shrunken(face, 16))], np.float32)
    expected, quick = unit(open_session(plain).run(None, {"crops": crops})[0]), open_session(quick_graph(weights))
    cosines = [unit(quick.run(None, {"crops": crop[None]})[0][0]) @ expected[row] for row, crop in enumerate(crops)]
    assert np.mean(cosines) > 0.993
    assert min(cosines) > 0.98


def test_a_vector_does_not_depend_on_the_faces_beside_it(checkpoint, faces):
    edgeface = EdgeFace(shipped.adapter(), checkpoint.read_bytes())
    assert edgeface.embed(faces)[3] == pytest.approx(edgeface.embed(faces[3:4])[0], abs=1e-6)


def test_the_fine_network_is_not_run_beside_it(checkpoint, faces):
    network, edgeface = shipped.network(), EdgeFace(shipped.adapter(), checkpoint.read_bytes())
    lacking = replace(network, graphs={name: graph for name, graph in network.graphs.items() if name != "fine"})
    whole, without = (FusedMapping.with_edgeface(each, edgeface) for each in (network, lacking))
    assert np.array_equal(whole.gallery(faces), without.gallery(faces))
    probes = [shrunken(faces[0], size) for size in (16, 24, 64)]
    for thorough in (False, True):
        assert np.array_equal(whole.probe(probes, thorough).vectors, without.probe(probes, thorough).vectors)


def test_the_adapter_is_nothing_without_the_checkpoint(checkpoint):
    graph, original = shipped.adapter().graph, state_dict(checkpoint.read_bytes())
    tensors = onnx.load_from_string(graph).graph.initializer
    ours = np.concatenate([numpy_helper.to_array(each).ravel() for each in tensors])
    theirs = np.concatenate([original[each.name].ravel() for each in tensors])
    assert np.corrcoef(ours, theirs)[0, 1] ** 2 < 0.05  # the share of its variance that they explain
    crops = np.array([picture(person).resize((112, 112)) for person in PEOPLE[:8]], np.float32)
    alone, whole = (
        unit(open_session(with_weights(graph, shipped.adapter().added_to(weights))).run(None, {"crops": crops})[0])
        for weights in ({name: 0 * each for name, each in original.items()}, original)
    )
    assert np.abs(np.sum(alone * whole, axis=1)).max() < 0.3


def test_pulling_names_more_and_is_the_same_as_naming_the_file(start, hub, checkpoint):
    hub.content = checkpoint.read_bytes()
    service = enrolled(start(environment=hub.environment))
    before = answers(service, KNOWN)
    assert (hub.requests, "lrface models pull" in service.log.read_text()) == (0, True)

    service.command("models", "pull", "edgeface")
    after = answers(service, KNOWN)
    assert service.client.models().backbone == "edgeface"
    assert right(after) > right(before)
    assert "unconfirmed" not in {face.reason for _, face in after}
    assert sum(bool(face.match) for _, face in answers(service, STRANGERS)) <= 1
    assert len(service.client.export(KNOWN[0]).vectors.popitem()[1]) == 128 + 192

    named = enrolled(start(backbone=checkpoint))
    assert (agree(answers(named, KNOWN), after), named.client.models().backbone) == (True, "edgeface")
    assert "lrface models pull" not in named.log.read_text()

    service.command("models", "drop", "backbone")
    assert agree(answers(service, KNOWN), before)
    assert (service.client.pull().backbone, hub.requests) == ("edgeface", 1)


def test_net_features_stand_on_it_and_cannot_lose_it(start, checkpoint):
    service, client = (service := enrolled(start())), service.client
    for person in KNOWN:
        client.enroll(person, photo(person, -1))
    service.command("models", "pull", "--from", checkpoint)
    model = client.wait(client.train(method="ds-lda", features="net", params={"components": 20}, activate=True)).model
    judged = answers(service, KNOWN)
    assert np.mean([face.candidates[0].subject == person for person, face in judged]) > 0.9
    assert "needs EdgeFace" in service.command("models", "drop", "backbone", check=False).stderr
    data = client.export_model(model)
    client.activate(client.import_model(data).id)
    assert answers(service, KNOWN) == judged

    client.activate("default")
    service.command("models", "drop", "backbone")
    assert error_of(service.http.post(f"/models/{model}/activate")) == (409, "needs_edgeface")
    assert error_of(service.http.post("/models", files={"file": data})) == (409, "needs_edgeface")
    client.delete(KNOWN[0])  # erasure reaches it all the same
    assert model not in [each.id for each in client.models().models]


def test_a_clear_walk_of_a_lookalike_at_a_real_door_is_not_named(start, checkpoint):
    door, client = reference("data/door"), start(backbone=checkpoint).client
    for person in (1, 2, 3, 4, 5, 7, 9, 10, 11, 12, 13, 14, 16, 17):
        client.enroll(f"{person:04}", door / f"enrol/{person:04}.jpg")

    def names(person):
        for walk in sorted((door / "walks" / person).iterdir()):
            frames = [encoded(Image.open(each).resize((24, 24))) for each in sorted(walk.iterdir())]
            match = client.identify(*frames, same_person=True).fused.match
            yield match and match.subject

    assert sum(name is not None for stranger in ("0015", "0019", "0022") for name in names(stranger)) <= 1
    assert list(names("0013")).count("0013") >= 10
