import threading
import traceback
from itertools import islice, pairwise

import numpy as np
import pytest

from lrface.errors import BadInputError, UnavailableError
from lrface.vision.video import open_stream
from tests.support.clips import SIZE, pictures, walk
from tests.support.faces import PEOPLE
from tests.support.rtsp import PASSWORD, Certificate, MjpegCamera, RtspCamera
from tests.support.service import free_port, until
from tests.support.webhooks import Receiver

IMAGES = pictures(walk(PEOPLE[0], frames=4))


def camera_of(scheme, folder, certificate=None):
    return RtspCamera(folder, IMAGES, 20, certificate) if "rtsp" in scheme else MjpegCamera(IMAGES, 20, certificate)


@pytest.fixture(params=["rtsp", "http", "rtsps", "https"])
def camera(request, tmp_path):
    certificate = Certificate(tmp_path) if request.param.endswith("s") else None
    with camera_of(request.param, tmp_path, certificate) as running:
        running.url += f"#sha256={certificate.fingerprint}" if certificate else ""
        yield running


def test_a_camera_gives_frames_until_it_is_cut(camera):
    with open_stream(camera.url) as stream:
        frames = list(islice(arriving := iter(stream), 5))
        camera.stop()
        with pytest.raises(UnavailableError) as caught:
            list(arriving)
    assert all(earlier.time < later.time for earlier, later in pairwise(frames))
    assert frames[0].size == SIZE
    assert min(np.abs(frames[0].pixels() - np.asarray(image, int)).mean() for image in IMAGES) < 3
    assert PASSWORD not in "".join(traceback.format_exception(caught.value))


def test_a_wrong_password_is_reported_and_shown_nowhere(camera, capfd, caplog):
    url = camera.url.replace(PASSWORD, "wrong-4b")
    with pytest.raises(UnavailableError, match="401") as caught:
        open_stream(url)
    assert "wrong-4b" not in "".join([*traceback.format_exception(caught.value), *capfd.readouterr(), caplog.text])


@pytest.mark.parametrize("scheme", ["rtsps", "https"])
def test_a_camera_that_cannot_prove_who_it_is_gets_no_password(scheme, tmp_path, monkeypatch):
    own, other = Certificate(tmp_path / "own"), Certificate(tmp_path / "other", "IP:127.0.0.1")
    with camera_of(scheme, tmp_path, own) as camera:
        for trusted, pin, cause in [
            (other, "", "self.signed"),
            (own, "", "address mismatch"),
            (own, f"#sha256={other.fingerprint}", "not the pinned one"),
        ]:
            monkeypatch.setenv("SSL_CERT_FILE", str(trusted.file))
            with pytest.raises(UnavailableError, match=f"{cause}.*#sha256={own.fingerprint}$") as caught:
                open_stream(camera.url + pin)
            assert caught.value.code == "camera_untrusted"
            assert PASSWORD not in "".join(traceback.format_exception(caught.value))
        assert scheme == "rtsps" or camera.requests == []


def test_a_certificate_that_the_system_trusts_needs_no_pin(tmp_path, monkeypatch):
    certificate = Certificate(tmp_path, "IP:127.0.0.1")
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate.file))
    with MjpegCamera(IMAGES, 50, certificate) as camera:
        with open_stream(camera.url) as stream:
            assert next(iter(stream)).size == SIZE
        assert {each["Host"] for each in camera.requests} == {f"127.0.0.1:{camera.server_port}"}
        until(lambda: "tls" not in [thread.name for thread in threading.enumerate()], seconds=10)


def test_a_pin_is_taken_as_openssl_prints_it_and_never_ignored(tmp_path):
    certificate = Certificate(tmp_path)
    printed = bytes.fromhex(certificate.fingerprint).hex(":").upper()
    with MjpegCamera(IMAGES, 50, certificate) as camera:
        with open_stream(f"{camera.url}#sha256={printed}") as stream:
            assert next(iter(stream)).size == SIZE
        for url in (f"{camera.url}#sha256=", f"{camera.url.replace('https', 'http')}#sha256={printed}"):
            with pytest.raises(BadInputError):
                open_stream(url)


def test_a_tls_camera_that_is_off_says_so():
    with pytest.raises(UnavailableError, match="refused"):
        open_stream(f"rtsps://127.0.0.1:{free_port()}/door")


def test_no_proxy_is_sent_a_camera_s_password(monkeypatch):
    with Receiver() as proxy, MjpegCamera(IMAGES, 50) as camera:
        monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{proxy.server_port}")
        monkeypatch.delenv("no_proxy", raising=False)
        with open_stream(camera.url) as stream:
            assert next(iter(stream)).size == SIZE
    assert proxy.deliveries == []


def test_a_camera_that_falls_silent_times_out():
    with MjpegCamera(IMAGES, 50) as camera, open_stream(camera.url, timeout=2) as stream:
        camera.images = []
        with pytest.raises(UnavailableError):
            list(stream)


def test_a_redirect_is_not_followed():
    with Receiver() as server:
        server.status = 302
        with pytest.raises(UnavailableError):
            open_stream(server.url)
    assert [request.path for request in server.deliveries] == ["/hook"]


@pytest.mark.parametrize("prefix", ["", "file://", "concat:"])
def test_only_a_camera_s_address_is_opened(tmp_path, prefix):
    IMAGES[0].save(tmp_path / "still.jpg")
    with pytest.raises(BadInputError):
        open_stream(f"{prefix}{tmp_path}/still.jpg")
