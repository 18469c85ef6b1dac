"""The first schema."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "audit",
        sa.Column("at", sa.Double(), nullable=False),
        sa.Column("key_id", sa.Text(), nullable=False),
        sa.Column("action", sa.Text(), nullable=False),
        sa.Column("status", sa.Integer(), nullable=False),
        sa.Column("requests", sa.Integer(), nullable=False),
    )
    op.create_index("audit_by_time", "audit", ["at"], unique=False)
    op.create_table(
        "calibrations",
        sa.Column("space", sa.Text(), autoincrement=False),
        sa.Column("data", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("space"),
    )
    op.create_table(
        "changes",
        sa.Column("revision", ID, autoincrement=False),
        sa.Column("subject_id", ID, autoincrement=False),
        sa.PrimaryKeyConstraint("revision", "subject_id"),
    )
    op.create_table(
        "crop_vault",
        sa.Column("id", ID, autoincrement=False),
        sa.Column("data", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_table(
        "free_slots",
        sa.Column("vault", sa.Text(), autoincrement=False),
        sa.Column("size", ID, autoincrement=False),
        sa.Column("slot", ID, autoincrement=False),
        sa.PrimaryKeyConstraint("vault", "size", "slot"),
    )
    op.create_table(
        "jobs",
        sa.Column("id", sa.Text(), autoincrement=False),
        sa.Column("request", sa.Text(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("progress", sa.Double(), nullable=False),
        sa.Column("stage", sa.Text(), nullable=False),
        sa.Column("model_id", sa.Text(), nullable=True),
        sa.Column("error", sa.Text(), nullable=True),
        sa.Column("report", sa.Text(), nullable=True),
        sa.Column("heartbeat", sa.Double(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_table(
        "keys",
        sa.Column("id", sa.Text(), autoincrement=False),
        sa.Column("digest", sa.LargeBinary(), nullable=False),
        sa.Column("label", sa.Text(), nullable=False),
        sa.Column("role", sa.Text(), nullable=False),
        sa.Column("collection", sa.Text(), nullable=True),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_table(
        "models",
        sa.Column("id", sa.Text(), autoincrement=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("card", sa.Text(), nullable=False),
        sa.Column("data", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_table(
        "networks",
        sa.Column("id", sa.Text(), autoincrement=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("input_format", sa.Text(), nullable=False),
        sa.Column("from_setting", sa.Boolean(), nullable=False),
        sa.Column("data", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_table(
        "state",
        sa.Column("id", ID, autoincrement=False),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.Column("next_id", sa.BigInteger(), nullable=False),
        sa.Column("space", sa.Text(), nullable=False),
        sa.Column("model_id", sa.Text(), nullable=False),
        sa.Column("backbone_id", sa.Text(), nullable=True),
        sa.Column("detector_id", sa.Text(), nullable=True),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_table(
        "subjects",
        sa.Column("id", ID, autoincrement=False),
        sa.Column("collection", sa.Text(), nullable=False),
        sa.Column("digest", sa.LargeBinary(), nullable=False),
        sa.Column("name_slot", sa.BigInteger(), nullable=False),
        sa.Column("metadata_slot", sa.BigInteger(), nullable=True),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("subjects_by_collection", "subjects", ["collection", "name_slot"], unique=False)
    op.create_index("subjects_by_name", "subjects", ["collection", "digest"], unique=True)
    op.create_table(
        "text_vault",
        sa.Column("id", ID, autoincrement=False),
        sa.Column("data", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_table(
        "vector_vault",
        sa.Column("id", ID, autoincrement=False),
        sa.Column("data", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_table(
        "faces",
        sa.Column("id", ID, autoincrement=False),
        sa.Column("uid", sa.Text(), nullable=False),
        sa.Column("subject_id", sa.BigInteger(), nullable=False),
        sa.Column("digest", sa.LargeBinary(), nullable=False),
        sa.Column("size_px", sa.Double(), nullable=False),
        sa.Column("crop_slot", sa.BigInteger(), nullable=False),
        sa.Column("consent_slot", sa.BigInteger(), nullable=True),
        sa.Column("expires_at", sa.Double(), nullable=True),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(["subject_id"], ["subjects.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("faces_by_expiry", "faces", ["expires_at"], unique=False)
    op.create_index("faces_by_subject", "faces", ["subject_id", "digest"], unique=True)
    op.create_index("faces_by_uid", "faces", ["uid"], unique=True)
    op.create_table(
        "job_erasures",
        sa.Column("job_id", sa.Text(), autoincrement=False),
        sa.Column("digest", sa.LargeBinary(), autoincrement=False),
        sa.ForeignKeyConstraint(["job_id"], ["jobs.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("job_id", "digest"),
    )
    op.create_table(
        "model_people",
        sa.Column("digest", sa.LargeBinary(), autoincrement=False),
        sa.Column("model_id", sa.Text(), autoincrement=False),
        sa.Column("owner", sa.LargeBinary(), autoincrement=False),
        sa.ForeignKeyConstraint(["model_id"], ["models.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("digest", "model_id", "owner"),
    )
    op.create_table(
        "vectors",
        sa.Column("face_id", ID, autoincrement=False),
        sa.Column("space", sa.Text(), autoincrement=False),
        sa.Column("slot", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(["face_id"], ["faces.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("face_id", "space"),
        sqlite_with_rowid=False,
    )
    op.execute("INSERT INTO state (id, revision, next_id, space, model_id) VALUES (1, 0, 1, '', 'default')")
