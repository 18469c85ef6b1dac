"""Data folders that earlier versions wrote open whole. Their faces are drawn, not photographed."""

import base64
import tarfile
from pathlib import Path

import pytest

from tests.support.faces import PEOPLE, photo

STORED = sorted(Path(__file__).with_name("stored").glob("*.tar.xz"))


@pytest.mark.parametrize("archive", STORED, ids=lambda path: path.name)
def test_a_stored_data_folder_opens_whole(start, tmp_path, archive):
    with tarfile.open(archive) as files:
        files.extractall(tmp_path / "old", filter="data")
    service = start(data_dir=tmp_path / "old")
    client = service.client
    assert service.names() == ["Drawn 0", "Drawn 1", "Drawn 2", "Zoë/김"]
    assert [(each.name, each.subjects) for each in client.collections()] == [("annex", 1), ("default", 4)]
    assert [(key.label, key.role, key.collection) for key in client.list_keys()] == [("door", "identify", "annex")]
    export = client.export("Zoë/김")
    assert (export.metadata, [face.consent for face in export.faces]) == ({"team": "night"}, ["form 17"] * 2)
    assert export.faces[0].expires_at.year == 2999
    models = client.models().models
    assert [(model.method, model.active) for model in models if not model.shipped] == [
        ("ds-lda", False),
        ("lcpcm2", True),
    ]
    assert {job["status"] for job in service.http.get("/jobs").json()["jobs"]} == {"succeeded"}
    assert export.prototype_of == [models[2].id]

    client.enroll("New", photo(PEOPLE[0]))
    for model in reversed(models):
        client.activate(model.id)
        assert len(client.identify(photo(PEOPLE[0]), aligned=True).results[0].faces[0].candidates) == 5
    assert all(base64.b64decode(jpeg).startswith(b"\xff\xd8") for jpeg in export.images.values())
    client.delete("Zoë/김")
    assert "김".encode() not in service.stored_bytes()
