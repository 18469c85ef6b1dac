from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper
from PIL import ImageDraw

from lrface.client import Client
from lrface.recognition import shipped
from lrface.recognition.backbone import InputFormat, OnnxBackbone
from lrface.recognition.gallery import FixedGallery
from lrface.recognition.graphs import prelu_as_convolutions
from lrface.recognition.recogniser import Recogniser
from lrface.runtime import open_session
from lrface.vision.face import Face
from tests.support.backbones import backbone
from tests.support.faces import PEOPLE, encoded, photo, picture, scene, tiny
from tests.support.service import KEY, error_of, reference


@pytest.mark.parametrize("name", ["edgeface", "yunet"])
def test_a_failed_download_says_why_and_changes_nothing(start, hub, name):
    service = start(environment=hub.environment)
    assert "403" in service.command("models", "pull", name, check=False).stderr
    hub.content = b"something else"
    assert error_of(service.http.post("/models/pull", json={"name": name})) == (503, "wrong_hash")
    assert "SHA-256" in service.command("models", "pull", "--from", __file__, check=False).stderr
    served = service.client.models()
    assert (served.backbone, served.detector) == (None, None)


def test_a_pulled_detector_fails_no_request_and_is_used_at_once_and_after_a_restart(start, hub):
    hub.content = reference("models/face_detection_yunet_2023mar.onnx").read_bytes()
    service = start(environment=hub.environment)
    service.client.enroll("Ann", photo(PEOPLE[0]))
    image = scene([(PEOPLE[0], 0, 50, 100, 130), (PEOPLE[3], 0, 250, 120, 100), (PEOPLE[2], 0, 500, 100, 14)])
    ImageDraw.Draw(image).rectangle((250, 150, 335, 178), "white")  # a blindfold hides a face from the detector
    frame = encoded(image)
    before = service.client.identify(frame).results[0].faces
    with ThreadPoolExecutor(2) as pool:
        pulling = pool.submit(service.command, "models", "pull", "yunet")
        visitors = Client(service.url, KEY, collection="visitors")
        enrolling = pool.map(lambda person: visitors.enroll(person, photo(person)), PEOPLE)
        while not pulling.done():
            assert service.name(frame) == "Ann"
        list(enrolling), pulling.result()
    assert len(list(visitors.subjects())) == len(PEOPLE)
    after = service.client.identify(frame).results[0].faces
    assert [face.match and face.match.subject for face in after] == ["Ann", None, None]
    assert after[::2] == before
    service.kill()
    assert service.start().client.models().detector == "yunet"
    service.command("models", "drop", "detector")
    assert service.client.identify(frame).results[0].faces == before


def test_a_backbone_is_fused_by_size_tried_first_and_can_be_left_again(start, tmp_path):
    service = start()
    for person in PEOPLE[:10]:
        service.client.enroll(person, photo(person))

    def restart(**settings):
        service.kill()
        service.environment |= {f"LRFACE_{name.upper()}": str(value) for name, value in settings.items()}
        service.start()

    def scores():
        probes = tiny(PEOPLE[0], 1, 13), photo(PEOPLE[0], 1)
        # With same_person, the deep model alone looks as thoroughly as a fusion does.
        results = service.client.identify(*probes, aligned=True, same_person=True).results
        return np.array([[each.score for each in result.faces[0].candidates] for result in results])

    alone = scores()
    scaled = backbone(tmp_path / "scaled.onnx", scale=1 / 255)
    for broken in (scaled, backbone(tmp_path / "flat.onnx", matrix=np.outer(np.arange(129) == 128, np.ones(128)))):
        with pytest.raises(RuntimeError, match="Error: The backbone cannot tell the enrolled people apart"):
            restart(backbone=broken)
        service.log.unlink()
    restart(backbone=scaled, backbone_scale=1 / 255)
    assert len(service.client.export(PEOPLE[0]).vectors.popitem()[1]) == 256
    assert scores()[0] == pytest.approx(alone[0], abs=0.002)
    assert scores()[1] != pytest.approx(alone[1], abs=0.002)
    assert [service.name(photo(person)) for person in PEOPLE] == PEOPLE[:10] + [None] * len(PEOPLE[10:])
    restart(backbone="")
    assert scores() == pytest.approx(alone, abs=0.002)


def test_bad_settings_stop_the_start_with_the_cause(start, tmp_path):
    (junk := tmp_path / "junk.onnx").write_bytes(b"junk")
    for settings, cause in [
        ({"backbone": junk}, "backbone does not run"),
        ({"detector": junk}, "detector does not run"),
        ({"backbone": "nonesuch"}, "neither a file nor one of: edgeface"),
        ({"providers": "MagicExecutionProvider"}, "has no MagicExecutionProvider"),
        ({"stranger_rate": 7}, "LRFACE_STRANGER_RATE"),
    ]:
        with pytest.raises(RuntimeError, match=f"^Error: .*{cause}"):
            start(**settings)


def test_the_prelu_rewrite_is_exact():
    rng = np.random.default_rng(0)
    slopes, values = rng.normal(size=(8, 1, 1)).astype(np.float32), rng.normal(size=(1, 8, 5, 5)).astype(np.float32)
    ends = [[helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, values.shape)] for name in "xy"]
    graph = helper.make_graph(
        [helper.make_node("PRelu", ["x", "a"], ["y"])], "g", *ends, [numpy_helper.from_array(slopes, "a")]
    )
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    prelu_as_convolutions(model)
    assert "PRelu" not in [node.op_type for node in model.graph.node]
    assert open_session(model.SerializeToString()).run(None, {"x": values})[0] == pytest.approx(
        np.where(values > 0, values, slopes * values), abs=1e-5
    )


def test_an_uncalibrated_backbone_neither_costs_a_name_nor_adds_one(tmp_path):
    graph = backbone(tmp_path / "b.onnx").read_bytes()
    fusion = Recogniser.of(shipped.model(), OnnxBackbone(graph, InputFormat()))
    face = Face.from_crop(np.asarray(picture(PEOPLE[0])))
    probes, template = fusion.probe([face]), fusion.mapping.gallery([face])[0]
    for silent_half, reason in ((np.s_[128:], None), (np.s_[:128], "unconfirmed")):
        half = template.copy()
        half[silent_half] = 0
        assert fusion.decide(probes, FixedGallery.of({"Ann": half[None]}, (128, 128)), 0.5)[0].reason == reason
