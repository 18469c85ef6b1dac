import base64
import os
import subprocess
from pathlib import Path

from tests.support.faces import PEOPLE, encoded, photo, scene, tiny, write_files
from tests.support.service import KEY, require

BASE = "/api/v1/recognition"


def test_the_real_sdk(service, tmp_path):
    require(python := os.environ.get("COMPREFACE_PYTHON"), "COMPREFACE_PYTHON, an interpreter with compreface-sdk")
    files = {"ann.png": photo(PEOPLE[0]), "ann2.png": tiny(PEOPLE[0], 0, 40), "bob.png": photo(PEOPLE[1])}
    walk = Path(__file__).with_name("compreface_sdk_walk.py")
    subprocess.run(
        [python, walk, service.environment["LRFACE_PORT"], KEY, *files], cwd=write_files(tmp_path, files), check=True
    )
    assert service.names() == []


def test_double_takes_requests(enrolled):
    def recognize(image):
        return enrolled.http.post(
            f"{BASE}/recognize?face_plugins=undefined&det_prob_threshold=0.8", files={"file": image}
        )

    (known,), (stranger,) = (recognize(photo(person)).json()["result"] for person in (PEOPLE[0], PEOPLE[20]))
    assert (known["subjects"][0]["subject"], known["subjects"][0]["similarity"] >= 0.6) == (PEOPLE[0], True)
    assert set(known["box"]) == {"probability", "x_min", "y_min", "x_max", "y_max"}
    assert stranger["subjects"][0]["similarity"] < 0.4
    empty = recognize(encoded(scene([])))
    assert (empty.status_code, empty.json()["code"]) == (400, 28)
    assert enrolled.http.post(f"{BASE}/faces?subject=new", files={"file": photo(PEOPLE[20])}).status_code == 201
    assert enrolled.http.delete(f"{BASE}/faces?subject=new").json() == {"deleted": 1}


def test_base64_blank_options_and_bulk_deletes(enrolled):
    body = {"file": base64.b64encode(photo(PEOPLE[0])).decode()}
    reply = enrolled.http.post(f"{BASE}/recognize?&limit=&det_prob_threshold=&status=&detect_faces=", json=body)
    assert reply.json()["result"][0]["subjects"][0]["subject"] == PEOPLE[0]
    page = enrolled.http.get(f"{BASE}/faces?page=1&size=4&subject=").json()
    assert (page["total_pages"], page["total_elements"], len(page["faces"])) == (8, 30, 4)
    ids = [face["image_id"] for face in page["faces"]]
    assert enrolled.http.get(f"{BASE}/faces/{ids[0]}/img").content[:2] == b"\xff\xd8"
    assert enrolled.http.post(f"{BASE}/faces/delete", json=[*ids, "unknown"]).json() == page["faces"]
    for blank_name in (f"{BASE}/faces?subject=", f"{BASE}/subjects/"):
        assert enrolled.http.delete(blank_name).status_code == 400
    assert enrolled.http.delete(f"{BASE}/faces").json() == {"deleted": 26}


def test_error_codes(enrolled):
    http, pair = enrolled.http, encoded(scene([(PEOPLE[0], 0, 80, 100, 112), (PEOPLE[1], 0, 400, 100, 112)]))
    replies = [
        (http.get(f"{BASE}/subjects", headers={"X-API-Key": ""}), 400, 20),
        (http.get(f"{BASE}/subjects", headers={"X-API-Key": "no"}), 404, 10),
        (http.post(f"{BASE}/faces?subject=a", files={"file": pair}), 400, 31),
        (http.post(f"{BASE}/faces", files={"file": pair}), 400, 33),
        (http.post(f"{BASE}/recognize"), 400, 34),
        (http.post(f"{BASE}/recognize", files={"file": b"x"}), 400, 21),
        (http.post(f"{BASE}/recognize?limit=-1", files={"file": pair}), 400, 26),
        (http.post(f"{BASE}/subjects", json={"subject": PEOPLE[0]}), 400, 43),
        (http.delete(f"{BASE}/subjects/nobody"), 404, 42),
        (http.delete(f"{BASE}/faces/nothing"), 404, 44),
    ]
    assert [(reply.status_code, reply.json()["code"]) for reply, *_ in replies] == [
        (status, code) for _, status, code in replies
    ]
