"""Data folders, backups and models that earlier versions wrote open whole. Their faces are drawn, not photographed."""

import base64
import tarfile
from contextlib import closing
from pathlib import Path

import pytest
import sqlalchemy as sql
from alembic.command import upgrade
from alembic.config import Config

from lrface.errors import LrfaceError
from lrface.recognition.model import name_digest
from lrface.services import access, erasing, models, people, restoring
from lrface.services.context import Context
from lrface.services.switching import switch
from lrface.settings import Settings
from tests.support.faces import PEOPLE, photo
from tests.support.storage import on_sqlite

STORED = sorted(Path(__file__).with_name("stored").glob("*.tar.xz"))
_SAMPLED_VAULTS = sql.text("SELECT count(*) FROM pg_stats WHERE tablename LIKE '%vault' AND attname = 'data'")


@pytest.fixture(params=STORED, ids=lambda path: path.name)
def old(request, tmp_path):
    """A folder with an earlier version's `data`, `backup` and `model.lrface`."""
    with tarfile.open(request.param) as files:
        files.extractall(folder := tmp_path / "old", filter="data")
    (folder / "data").mkdir()
    (folder / "lrface.db").rename(folder / "data" / "lrface.db")
    return folder


def test_a_stored_data_folder_opens_whole(start, old):
    service = start(data_dir=old / "data")
    client = service.client
    assert service.names() == ["Drawn 0", "Drawn 1", "Drawn 2", "Zoë/김"]
    assert [(each.name, each.subjects) for each in client.collections()] == [("annex", 1), ("default", 4)]
    assert [(key.label, key.role, key.collection) for key in client.list_keys()] == [("door", "identify", "annex")]
    export = client.export("Zoë/김")
    assert (export.metadata, [face.consent for face in export.faces]) == ({"team": "night"}, ["form 17"] * 2)
    assert export.faces[0].expires_at.year == 2999
    stored = client.models().models
    assert [(model.method, model.active) for model in stored if not model.shipped] == [
        ("ds-lda", False),
        ("lcpcm2", True),
    ]
    assert {job["status"] for job in service.http.get("/jobs").json()["jobs"]} == {"succeeded"}
    assert export.prototype_of == [stored[2].id]

    client.enroll("New", photo(PEOPLE[0]))
    for model in reversed(stored):
        client.activate(model.id)
        assert len(client.identify(photo(PEOPLE[0]), aligned=True).results[0].faces[0].candidates) == 5
    assert all(base64.b64decode(jpeg).startswith(b"\xff\xd8") for jpeg in export.images.values())
    client.delete("Zoë/김")
    traces = ["김".encode(), name_digest("Zoë/김"), name_digest("Before"), name_digest("Before").hex().encode()]
    assert [trace for trace in traces if trace in service.stored_bytes()] == []


def test_a_stored_backup_restores_whole_and_a_stored_model_imports(context, old):
    restoring.restore(context.settings, old / "backup", replace=False)
    with closing(Context.open(Settings(data_dir=old / "data"))) as original:
        switch(original)
        for name in people.all_names(original, "default"):
            assert people.export_subject(context, "default", name) == people.export_subject(original, "default", name)
        assert models.list_models(context) == models.list_models(original)
    assert {key.label for key in access.list_keys(context).keys} == {"door", "lost"}

    imported = models.import_model(context, (old / "model.lrface").read_bytes()).id
    models.activate(context, imported)
    erasing.erase_subject(context, "annex", "Drawn 0")
    assert imported in people.export_subject(context, "default", "Drawn 0").prototype_of
    erasing.erase_subject(context, "default", "Drawn 0")
    serving = context.gallery.current()
    assert (len({bytes(row) for row in serving.model.mapping.owners}), len(serving.index("default"))) == (3, 3)


def test_a_key_that_an_earlier_version_revoked_stays_revoked(old):
    with closing(Context.open(Settings(data_dir=old / "data"))) as context:
        models.activate(context, "default")
        for model in models.list_models(context).models[2:]:
            models.delete_model(context, model.id)
        for collection in ("default", "annex"):
            erasing.erase_collection(context, collection)
        restoring.restore(context.settings, old / "backup", replace=False)
        assert [key.label for key in access.list_keys(context).keys] == ["door"]


@on_sqlite
@pytest.mark.parametrize(
    ("near", "offset"),
    [
        (b"\x01Drawn 1", 3),
        (b"drawn 1\x01", 0),
        (b"JFIF", 300),
        (b'{"team"', 0),
        (b'"dtype"', 0),
        (b"annex" + name_digest("Drawn 0"), 1),
    ],
    ids=["name", "folded name", "crop", "metadata", "model", "collection"],
)
def test_a_flipped_bit_in_a_stored_backup_is_noticed(context, old, near, offset):
    data = bytearray((old / "backup").read_bytes())
    data[data.index(near) + offset] ^= 4
    (old / "backup").write_bytes(data)
    with pytest.raises(LrfaceError, match="not a whole lrface backup"):
        restoring.restore(context.settings, old / "backup", replace=True)
    assert people.all_names(context, "default") == []


def test_postgresql_is_migrated_with_its_rows(postgres, old, tmp_path):
    url = postgres.new_database()
    source = sql.create_engine(f"sqlite:///{old / 'data' / 'lrface.db'}", poolclass=sql.NullPool)
    target = sql.create_engine(url.replace("://", "+psycopg://"), poolclass=sql.NullPool)
    with source.connect() as rows, target.begin() as connection:
        alembic = Config(attributes={"connection": connection})
        alembic.set_main_option("script_location", "lrface.storage:migrations")
        upgrade(alembic, rows.exec_driver_sql("SELECT version_num FROM alembic_version").scalar())
        (schema := sql.MetaData()).reflect(connection)
        for table in schema.sorted_tables:
            connection.execute(table.delete())
            for row in rows.execute(table.select()).mappings():
                connection.execute(table.insert(), dict(row))
        connection.exec_driver_sql("ANALYZE")
        assert connection.scalar(_SAMPLED_VAULTS) == 3
    with closing(Context.open(Settings(data_dir=tmp_path, database_url=url))) as context:
        export = people.export_subject(context, "default", "Zoë/김")
        assert (len(export.images), len(export.prototype_of)) == (2, 1)
        with context.database.read() as connection:
            assert connection.scalar(_SAMPLED_VAULTS) == 0
