"""Run by an interpreter that has the real compreface-sdk: PORT KEY ANN.png ANN2.png BOB.png"""

import sys

from compreface import CompreFace

port, key, ann, ann_again, bob = sys.argv[1:]
server = CompreFace("http://127.0.0.1", port)
recognition = server.init_face_recognition(key)
faces, subjects = recognition.get_face_collection(), recognition.get_subjects()

first = faces.add(ann, "Ann")["image_id"]
faces.add(bob, "Bob", {"det_prob_threshold": 0.8})
assert subjects.add("Nobody Yet") == {"subject": "Nobody Yet"}
assert subjects.list() == {"subjects": ["Ann", "Bob", "Nobody Yet"]}
assert [face["subject"] for face in faces.list()["faces"]] == ["Ann", "Bob"]

(face,) = recognition.recognize(
    ann_again, {"limit": 1, "prediction_count": 2, "face_plugins": "age,gender", "status": True}
)["result"]
assert [(each["subject"], each["similarity"] > 0.9) for each in face["subjects"]] == [("Ann", True), ("Bob", False)]
assert set(face) == {"box", "subjects"}
assert (
    faces.verify(ann_again, first)["result"][0]["similarity"]
    > 0.9
    > 0.4
    > faces.verify(bob, first)["result"][0]["similarity"]
)
assert server.init_face_verification(key).verify(ann, ann_again)["result"][0]["face_matches"][0]["similarity"] > 0.9
assert len(server.init_face_detection(key).detect(bob)["result"]) == 1

assert subjects.update("Ann", "Ann Lee") == {"updated": True}
assert faces.delete(first) == {"image_id": first, "subject": "Ann Lee"}
assert faces.delete_all("Bob") == {"deleted": 1}
assert subjects.delete("Ann Lee") == {"subject": "Ann Lee"}
assert subjects.delete_all() == {"deleted": 2}
