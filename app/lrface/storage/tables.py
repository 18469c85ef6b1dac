"""The schema. Change it together with a migration, and list personal data in places.py.

Times are seconds since 1970.
"""

from typing import Any

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    false,
)

SCHEMA_VERSION = "0004"
metadata = MetaData()
# Only an INTEGER key is SQLite's row id. Ids come from state.next_id, so none is ever reused.
_Id = BigInteger().with_variant(Integer(), "sqlite")


def _key(name: str = "id", kind: Any = _Id, *refers: ForeignKey) -> Column[Any]:
    return Column(name, kind, *refers, primary_key=True, autoincrement=False)


def _required(name: str, kind: Any, *refers: ForeignKey) -> Column[Any]:
    return Column(name, kind, *refers, nullable=False)


def _part_of(column: str) -> ForeignKey:
    return ForeignKey(column, ondelete="CASCADE")


state = Table(
    "state",
    metadata,
    _key(),
    _required("revision", BigInteger),
    _required("next_id", BigInteger),
    _required("space", Text),
    _required("model_id", Text),
    Column("backbone_id", Text),
    Column("detector_id", Text),
    Column("search", Text, nullable=False, server_default="memory"),
)
changes = Table("changes", metadata, _key("revision"), _key("subject_id"))

# See vault.py.
text_vault, crop_vault, vector_vault, ledger_vault = (
    Table(name, metadata, _key(), _required("data", LargeBinary))
    for name in ("text_vault", "crop_vault", "vector_vault", "ledger_vault")
)
free_slots = Table("free_slots", metadata, _key("vault", Text), _key("size"), _key("slot"))

subjects = Table(
    "subjects",
    metadata,
    _key(),
    _required("collection", Text),
    _required("bucket", Integer),  # see subjects.py
    _required("name_slot", BigInteger),
    Column("metadata_slot", BigInteger),
    _required("created_at", Double),
    Index("subjects_by_collection", "collection", "name_slot"),
    Index("subjects_by_name", "bucket", "collection"),
)
faces = Table(
    "faces",
    metadata,
    _key(),
    _required("uid", Text),
    _required("subject_id", BigInteger, _part_of("subjects.id")),
    _required("size_px", Double),
    _required("crop_slot", BigInteger),
    Column("consent_slot", BigInteger),
    Column("expires_at", Double),
    _required("created_at", Double),
    Column("from_sighting", Boolean, nullable=False, server_default=false()),
    Index("faces_by_uid", "uid", unique=True),
    Index("faces_by_subject", "subject_id"),
    Index("faces_by_expiry", "expires_at"),
)
vectors = Table(
    "vectors",
    metadata,
    _key("face_id", _Id, _part_of("faces.id")),
    _key("space", Text),
    _required("slot", BigInteger),
    sqlite_with_rowid=False,
)

models = Table(
    "models",
    metadata,
    _key("id", Text),
    _required("created_at", Double),
    _required("card", Text),
    _required("data", LargeBinary),
)
# See prototypes.py.
prototype_sets = Table(
    "prototype_sets",
    metadata,
    _key("model_id", Text, _part_of("models.id")),
    _required("collection", Text),
    _required("size", Integer),
    _required("traced", Boolean),  # whether it is known which enrolled photo made which prototype
)
prototypes = Table(
    "prototypes",
    metadata,
    _key("model_id", Text, _part_of("models.id")),
    _key("row"),
    Column("subject_id", BigInteger, _part_of("subjects.id")),
    Column("face_id", BigInteger, _part_of("faces.id")),
    Column("name_slot", BigInteger),
    Index("prototypes_by_subject", "subject_id"),
    Index("prototypes_by_face", "face_id"),
)
networks = Table(
    "networks",
    metadata,
    _key("id", Text),
    _required("name", Text),
    _required("input_format", Text),
    _required("from_setting", Boolean),
    _required("data", LargeBinary),
)
calibrations = Table("calibrations", metadata, _key("collection", Text), _key("space", Text), _required("data", Text))
stranger_rates = Table("stranger_rates", metadata, _key("collection", Text), _required("rate", Double))

jobs = Table(
    "jobs",
    metadata,
    _key("id", Text),
    _required("request", Text),
    _required("status", Text),
    _required("progress", Double),
    _required("stage", Text),
    Column("model_id", Text),
    Column("error", Text),
    Column("report", Text),
    _required("created_at", Double),
    Column("has_upload", Boolean, nullable=False, server_default=false()),
    Index("jobs_by_status", "status"),
)
job_erasures = Table("job_erasures", metadata, _key("job_id", Text, _part_of("jobs.id")), _key("name_slot"))
upload_chunks = Table("upload_chunks", metadata, _key("job_id", Text), _key("position"), _required("data", LargeBinary))
leases = Table(
    "leases",
    metadata,
    _key("name", Text),
    _required("token", Text),
    _required("missed", Integer),
    _required("checked_at", Double),
)

# See ledger.py.
sightings = Table(
    "sightings",
    metadata,
    _key("id", Text),
    _required("collection", Text),
    _required("source", Text),
    Column("camera_id", Text),  # it outlasts the camera
    Column("place", Text),
    Column("subject_id", BigInteger, _part_of("subjects.id")),
    Column("matched_id", BigInteger),  # whom the model named, whatever the corrections say
    Column("score", Double),
    Column("stranger_chance", Double),
    _required("confirmed", Boolean),
    _required("started_at", Double),
    _required("ended_at", Double),
    _required("recorded_at", Double),  # it expires by this, since a caller may give any other time
    _required("size_px", Double),
    _required("quality", Double),
    _required("space", Text),
    _required("vector_slot", BigInteger),
    Index("sightings_by_time", "collection", "started_at"),
    Index("sightings_by_end", "collection", "ended_at"),
    Index("sightings_by_subject", "subject_id", "recorded_at"),
    Index("sightings_by_age", "recorded_at"),
    Index("sightings_by_space", "space"),
)
sighting_frames = Table(
    "sighting_frames",
    metadata,
    _key("sighting_id", Text, _part_of("sightings.id")),
    _key("position"),
    _required("size_px", Double),
    _required("crop_slot", BigInteger),
    Column("face_id", BigInteger),  # the enrolled face that a confirmation made of it, which may be gone
)
rejections = Table(
    "rejections",
    metadata,
    _key("sighting_id", Text, _part_of("sightings.id")),
    _key("subject_id", _Id, _part_of("subjects.id")),
    _required("vector_slot", BigInteger),  # always in the active model's space
    Index("rejections_by_subject", "subject_id"),
)
outbox = Table(
    "outbox",
    metadata,
    _key("id", Text),
    _key("receiver", Text),
    _required("sighting_id", Text, _part_of("sightings.id")),
    _required("created_at", Double),
    _required("due_at", Double),
    _required("attempts", Integer),
    Index("outbox_by_sighting", "sighting_id"),
    Index("outbox_by_age", "receiver", "created_at"),
)
videos = Table(
    "videos",
    metadata,
    _key("id", Text),
    _required("key_id", Text),
    _required("collection", Text),
    _required("request", Text),
    _required("status", Text),
    _required("uploaded", Boolean),
    _required("progress", Double),
    Column("error", Text),
    _required("created_at", Double),
    _required("updated_at", Double),
    Index("videos_by_status", "status", "updated_at"),
)
video_tracks = Table(
    "video_tracks",
    metadata,
    _key("id", Text),
    _required("video_id", Text, _part_of("videos.id")),
    _required("position", Integer),
    Column("subject_id", BigInteger, _part_of("subjects.id")),
    _required("track_slot", BigInteger),
    Index("video_tracks_by_video", "video_id"),
    Index("video_tracks_by_subject", "subject_id"),
)
track_candidates = Table(
    "track_candidates",
    metadata,
    _key("track_id", Text, _part_of("video_tracks.id")),
    _key("position"),
    _required("subject_id", BigInteger, _part_of("subjects.id")),
    _required("score", Double),
    _required("stranger_chance", Double),
    Index("track_candidates_by_subject", "subject_id"),
)
cameras = Table(
    "cameras",
    metadata,
    _key("id", Text),
    _required("collection", Text),
    _required("options", Text),
    _required("url_slot", BigInteger),
    _required("created_at", Double),
    _required("changed_at", Double),
)
camera_reports = Table(
    "camera_reports",
    metadata,
    _key("camera_id", Text, _part_of("cameras.id")),
    Column("report", Text),
    Column("reported_at", Double),
    Column("frame_asked_at", Double),
    Column("frame_taken_at", Double),
    Column("frame_slot", BigInteger),
)

keys = Table(
    "keys",
    metadata,
    _key("id", Text),
    _required("digest", LargeBinary),
    _required("label", Text),
    _required("role", Text),
    Column("collection", Text),
    _required("created_at", Double),
)
revoked_keys = Table("revoked_keys", metadata, _key("id", Text))
audit = Table(
    "audit",
    metadata,
    _required("at", Double),
    _required("key_id", Text),
    _required("action", Text),
    _required("status", Integer),
    _required("requests", Integer),
    Index("audit_by_time", "at"),
)
