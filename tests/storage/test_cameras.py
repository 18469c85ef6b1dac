"""Cameras and notifications, with a real RTSP server, broker and receiver, each of which is made to fail."""

import io
import json
import time

import httpx
import psutil
from PIL import Image

from lrface.schemas.cameras import CameraRequest, CameraState
from lrface.services import cameras
from lrface.storage.cameras import report
from lrface.storage.leases import RENEWAL_SECONDS
from lrface.workers.camera_runner import CameraRunner
from tests.support import rtsp
from tests.support.clips import SIZE, empty, pictures, walk
from tests.support.faces import PEOPLE, photo
from tests.support.mqtt import Broker
from tests.support.rtsp import Certificate, MjpegCamera, RtspCamera
from tests.support.service import error_of, free_port, until
from tests.support.storage import all_bytes, on_sqlite
from tests.support.webhooks import Receiver

ANN, BOB, STRANGER = PEOPLE[0], PEOPLE[1], PEOPLE[20]
SECRET = "signing-secret-41c7"


def pacing(person):
    there = walk(person, photos=(0, 1))
    return there + there[::-1]


def enrol(service):
    for person in (ANN, BOB):
        service.client.enroll(person, *(photo(person, number) for number in range(3)))


def until_status(service, camera, status):
    until(lambda: service.client.camera(camera.id).state.status == status)


def until_seen_again(service):
    """Until the newest sighting has grown longer."""
    last = service.client.sightings()[0].end
    until(lambda: service.client.sightings()[0].end > last)


def test_a_visit_is_told_once_whatever_fails(start, tmp_path):
    def published():
        return [json.loads(each)["subject"] for each in broker.payloads("lrface/door/sighting")]

    with Broker(tmp_path / "broker") as broker, RtspCamera(tmp_path / "camera", pictures(pacing(ANN))) as stream:
        service = start(mqtt_url=broker.url)
        enrol(service)
        camera = service.client.add_camera("door", stream.url, revisit_seconds=600)
        until(published)
        assert broker.payloads("homeassistant/sensor/lrface_door/person/config")
        until_status(service, camera, "watching")
        assert Image.open(io.BytesIO(service.client.camera_frame(camera.id))).size == SIZE
        assert f'lrface_camera_up{{camera="{camera.id}"}} 1.0' in service.http.get("/metrics").text

        stream.stop()
        until_status(service, camera, "reconnecting")
        said = service.http.get("/cameras").text
        assert error_of(service.http.get(f"/cameras/{camera.id}/frame")) == (409, "no_frame")
        stream.start()
        until_seen_again(service)

        (watcher,) = service.children("camera_process")
        watcher.kill()
        until(lambda: service.children("camera_process") not in ([], [watcher]))
        until_seen_again(service)

        broker.stop()
        stream.images = empty(25) + pictures(pacing(BOB)) * 100
        until(lambda: service.client.sightings(subject=BOB))
        service.kill()
        broker.start()
        service.start()
        until(lambda: BOB in published())
        until_seen_again(service)

        assert [each.subject for each in service.client.sightings()] == [BOB, ANN]
        assert published() == [ANN, BOB]
        assert rtsp.PASSWORD not in said + service.log.read_text()
        service.client.delete_camera(camera.id)
        until(lambda: not service.children("camera_process"))
        until(lambda: broker.payloads("homeassistant/sensor/lrface_door/person/config")[-1] == b"")
        assert rtsp.PASSWORD.encode() not in service.stored_bytes()


def test_replicas_share_cameras_and_take_over(start, postgres):
    with MjpegCamera(pictures(pacing(ANN))) as stream, Receiver() as receiver:
        settings = {"database_url": postgres.new_database(), "webhook_urls": receiver.url, "webhook_secret": SECRET}
        first, second = start(**settings), start(**settings)
        enrol(first)
        receiver.status = 500
        for name in ("door", "gate"):
            first.client.add_camera(name, stream.url, revisit_seconds=600)
        until(lambda: [len(each.children("camera_process")) for each in (first, second)] == [1, 1])
        until(lambda: len({each.headers["webhook-id"] for each in receiver.deliveries}) == 2)
        receiver.status = 204
        until(lambda: len(receiver.accepted()) == 2 and "lrface_outbox 0.0" in second.http.get("/metrics").text)

        first.kill()
        until(lambda: len(second.children("camera_process")) == 2)
        last = max(each.end for each in second.client.sightings())
        until(lambda: min(each.end for each in second.client.sightings()) > last)
        told = sorted(each.json()["data"]["id"] for each in receiver.accepted())
        assert told == sorted(each.id for each in second.client.sightings())
        assert len({each.headers["webhook-id"] for each in receiver.deliveries}) == 2
        assert all(each.signed_with(SECRET) for each in receiver.deliveries)


def test_a_zone_and_strangers(start):
    above, below = {"start": (20, 10), "end": (260, 10)}, {"start": (20, 120), "end": (260, 120)}
    with MjpegCamera(pictures(walk(ANN, **above), walk(STRANGER, **below)) + empty(25)) as stream:
        service = start()
        enrol(service)
        service.client.add_camera("door", stream.url, zone=[(0, 0.5), (1, 0.5), (1, 1), (0, 1)], keep_unknown=True)
        until(service.client.sightings)
        until_seen_again(service)
        assert [(each.subject, each.place) for each in service.client.sightings()] == [(None, "door")]


def test_an_aspect_that_does_not_suit_the_stream_is_reported_until_it_does(start):
    service = start()
    with MjpegCamera(pictures(pacing(ANN), size=(320, 80))) as stream:
        camera = service.client.add_camera("door", stream.url, aspect="1:1")
        until(lambda: service.client.camera(camera.id).state.error)
        assert service.client.camera(camera.id).state.error.code == "invalid_field"
        stream.images = pictures(pacing(ANN))
        until(lambda: (state := service.client.camera(camera.id).state).analysed_fps and not state.error)


def test_only_an_unconfined_admin_names_an_address(start, database_url):
    service, address = start(database_url=database_url), "rtsp://127.0.0.1:9"
    camera = service.client.add_camera("door", f"{address}/user=a_password=hush", enabled=False, rotate=90)
    assert (camera.address, camera.state.status) == (address, "off")
    for url in ("file:///clip.mp4", "rtsp://admin:12/hush@127.0.0.1/", "rtsp://admin:hush/x"):
        reply = service.http.post("/cameras", json={"name": "x", "url": url, "enabled": False})
        assert (error_of(reply), "hush" in reply.text) == ((422, "invalid_field"), False)

    def status(within, method, path, **body):
        headers = {"X-API-Key": service.client.create_key("k", "admin", within).key}
        return httpx.request(method, service.url + path, headers=headers, json=body or None).status_code

    path = f"/cameras/{camera.id}"
    assert status("default", "POST", "/cameras", name="x", url=address, enabled=False) == 403
    assert status("default", "PATCH", path, url=address) == status("default", "PATCH", path, collection="other") == 403
    assert {status("other", *each) for each in [("GET", path), ("DELETE", path), ("GET", f"{path}/frame")]} == {404}
    assert status("default", "PATCH", path, name="gate") == 200
    changed = service.client.change_camera(camera.id, url=f"{address}/other")
    assert (changed.name, changed.rotate, changed.enabled) == ("gate", 90, False)
    assert b"hush" not in all_bytes(service)


@on_sqlite
def test_a_watcher_is_started_again_for_its_own_silence_and_not_for_an_outage(context, monkeypatch):
    def watchers():
        runner.tick()
        return [each for each in psutil.Process().children() if "lrface.workers.camera_process" in each.cmdline()]

    def renew_for(seconds):
        for _ in range(seconds // RENEWAL_SECONDS):
            context.leases.tend()

    runner, clock = CameraRunner(context), time.time
    camera = cameras.add_camera(context, "default", CameraRequest(name="door", url=f"rtsp://127.0.0.1:{free_port()}"))
    try:
        (first,) = until(watchers)
        first.suspend()
        monkeypatch.setattr(time, "time", lambda: clock() + 3600)  # in which nothing could be written
        assert watchers() == [first]
        renew_for(100)
        with context.database.ledger() as ledger:
            report(ledger, camera.id, CameraState(status="connecting"))
        assert watchers() == [first]
        renew_for(100)
        assert watchers() == [first]
        renew_for(30)
        assert until(watchers) != [first]
    finally:
        runner.stop()


def test_a_self_signed_camera_is_watched_once_the_pin_in_its_error_is_given(service, tmp_path):
    with MjpegCamera(empty(2), certificate=Certificate(tmp_path)) as stream:
        camera = service.client.add_camera("door", stream.url)
        try:
            error = until(lambda: service.client.camera(camera.id).state.error)
            assert (error.code, stream.requests) == ("camera_untrusted", [])
            service.client.change_camera(camera.id, url=stream.url + error.message.split()[-1])
            until_status(service, camera, "watching")
        finally:
            service.client.delete_camera(camera.id)
