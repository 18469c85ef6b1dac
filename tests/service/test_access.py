import json
import socket
import stat
import time
import uuid
from urllib.parse import urlsplit

import httpx
import pytest

from lrface.errors import LrfaceError
from tests.support.faces import PEOPLE, encoded, photo, scene
from tests.support.service import KEY, error_of, until


def headers_only(service, key, length):
    """Opens a request and sends none of its body."""
    connection = socket.create_connection(("127.0.0.1", urlsplit(service.url).port), timeout=20)
    head = f"POST /enroll HTTP/1.1\r\nHost: x\r\nX-API-Key: {key}\r\nContent-Length: {length}\r\n"
    connection.sendall(f"{head}Content-Type: multipart/form-data; boundary=b\r\n\r\n".encode())
    return connection


def test_the_first_start_makes_a_key_that_the_command_finds(start):
    service = start(api_key=None)
    file = service.data_dir / "api-key"
    key = str(uuid.UUID(file.read_text()))
    assert {stat.S_IMODE(path.stat().st_mode) & 0o077 for path in (service.data_dir, *service.data_dir.iterdir())} == {
        0
    }
    assert str(file) in service.log.read_text()
    assert "first start" in service.command("keys", "list").stdout
    assert httpx.get(f"{service.url}/subjects", headers={"Authorization": f"Bearer {key}"}).is_success
    assert service.stored_bytes().count(key.encode()) == 1
    assert key not in service.log.read_text()
    service.kill()
    service.start()
    assert file.read_text() == key


def test_every_route_but_the_public_ones_needs_a_key(service):
    for path, methods in service.http.get("/openapi.json").json()["paths"].items():
        for method in methods:
            status = httpx.request(method, service.url + path).status_code
            assert status == (200 if path.startswith("/health") else 400 if path.startswith("/api/v1") else 401), path


def test_key_role_and_size_are_checked_before_the_body_is_read(service):
    camera = service.client.create_key("door").key
    for key, length, status in [("wrong", 1000, b"401"), (camera, 1000, b"403"), (KEY, 10**10, b"413")]:
        with headers_only(service, key, length) as connection:
            assert connection.recv(100).split()[1] == status


def test_roles_and_revoking(enrolled):
    face = enrolled.client.subject(PEOPLE[0]).faces[0].id
    camera, desk = (enrolled.client.create_key("k", role) for role in ("identify", "enrol"))

    def status(key, method, path):
        body = {"data": {"subject": "Ann"}, "files": {"images": photo(PEOPLE[20])}} if method == "POST" else {}
        return enrolled.http.request(method, path, headers={"X-API-Key": key.key}, **body).status_code

    assert [status(key, "POST", path) for key in (camera, desk) for path in ("/identify", "/enroll")] == [
        200,
        403,
        200,
        201,
    ]
    reads = [
        "/subjects",
        "/faces",
        f"/faces/{face}/image",
        f"/exports/{PEOPLE[0]}",
        "/models/default/file",
        "/keys",
        "/audit",
        "/api/v1/recognition/subjects",
    ]
    assert {status(key, "GET", path) for key in (camera, desk) for path in reads} == {403}
    assert status(desk, "DELETE", f"/subjects/{PEOPLE[0]}") == 403
    enrolled.client.revoke_key(camera.id)
    assert status(camera, "POST", "/identify") == 401


def test_a_confined_key_sees_nothing_of_other_collections(enrolled):
    face = enrolled.client.subject(PEOPLE[0]).faces[0].id
    http = httpx.Client(
        base_url=enrolled.url, headers={"X-API-Key": enrolled.client.create_key("k", "admin", "annex").key}
    )
    assert http.get("/subjects").json()["total"] == http.get("/collections").json()["total"] == 0
    assert (
        http.post("/identify", files={"images": photo(PEOPLE[0])}).json()["results"][0]["faces"][0]["candidates"] == []
    )
    assert {
        http.get(path).status_code
        for path in ("/subjects?collection=default", "/collections/default", "/models", "/keys")
    } == {403}
    assert http.get(f"/faces/{face}/image").status_code == http.delete(f"/faces/{face}").status_code == 404


def test_logs_audit_and_metrics_say_what_happened_without_names(service):
    key = service.client.create_key("desk", "admin")
    headers = {"X-API-Key": key.key, "X-Request-ID": "trace-7"}
    service.http.post(
        "/enroll",
        data={"subject": "Secretname"},
        files={"images": ("Secretname.png", photo(PEOPLE[0]))},
        headers=headers,
    )
    assert service.http.delete("/subjects/Secretname", headers=headers).headers["X-Request-ID"] == "trace-7"
    service.http.get("/Secretname")
    audit, metrics = service.http.get("/audit?limit=1000"), service.http.get("/metrics").text
    actions = {(each["action"], each["status"]) for each in audit.json()["entries"] if each["key_id"] == key.id}
    assert actions == {("POST /enroll", 201), ("DELETE /subjects/{subject}", 204)}
    assert 'lrface_request_seconds_count{action="POST /enroll",status="201"}' in metrics
    log = service.log.read_text()
    assert [json.loads(line)["status"] for line in log.splitlines() if "trace-7" in line] == [201, 204]
    assert not [text for text in (log, audit.text, metrics) if "Secretname" in text or key.key in text]


def test_the_audit_log_is_kept_for_a_set_time(start):
    service = start(audit_days=1e-5)
    service.names()
    assert "GET /subjects" in [entry.action for entry in service.client.audit()]
    until(lambda: "GET /subjects" not in [entry.action for entry in service.client.audit()])


def test_limits_refuse_quickly_under_a_cap_on_memory(start):
    service = start(max_pending=3, max_body_mb=2, prefix=["sh", "-c", 'ulimit -d 1500000 && exec "$@"', "sh"])
    assert error_of(service.http.post("/identify", files=[("images", b"x")] * 257)) == (413, "too_many_files")
    assert error_of(service.http.post("/identify", files={"images": bytes(2_100_000)})) == (413, "body_too_large")
    endless = iter(
        [b'--b\r\nContent-Disposition: form-data; name="images"; filename="a"\r\n\r\n', *[bytes(100_000)] * 25]
    )
    reply = service.http.post("/identify", content=endless, headers={"Content-Type": "multipart/form-data; boundary=b"})
    assert error_of(reply) == (413, "body_too_large")
    crowd = scene([(PEOPLE[0], 0, 24 * column, 28 * row, 22) for row in range(20) for column in range(28)], (680, 570))
    with pytest.raises(LrfaceError, match="more than 500 faces"):
        service.client.detect(encoded(crowd))
    stalled = [headers_only(service, KEY, 1000) for _ in range(3)]
    time.sleep(1)  # a request sent sooner could take one of their places
    assert error_of(service.http.get("/subjects")) == (503, "overloaded")
    assert service.http.get("/subjects").headers["Retry-After"] == "1"
    assert service.http.get("/health").is_success
    for connection in stalled:
        connection.close()
    until(lambda: service.http.get("/subjects").is_success)


def test_a_request_under_way_finishes_before_shutdown(start):
    service = start()
    fields = b'--b\r\nContent-Disposition: form-data; name="subject"\r\n\r\nAnn\r\n'
    body = (
        fields
        + b'--b\r\nContent-Disposition: form-data; name="images"; filename="a"\r\n\r\n'
        + photo(PEOPLE[0])
        + b"\r\n--b--\r\n"
    )
    with headers_only(service, KEY, len(body)) as connection:
        service.names()
        service.process.terminate()
        connection.sendall(body)
        assert connection.recv(100).split()[1] == b"201"
    service.process.wait(30)
    assert service.start().names() == ["Ann"]
