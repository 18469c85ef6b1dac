"""Where the gallery is searched, an index of sightings by their end, and no samples of the vaults."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("state", sa.Column("search", sa.Text, nullable=False, server_default="memory"))
    op.create_index("sightings_by_end", "sightings", ["collection", "ended_at"])
    if op.get_bind().dialect.name == "postgresql":
        # The planner's statistics hold whole values, which no erasure reaches. Setting the type again discards them.
        for vault in ("text_vault", "crop_vault", "vector_vault", "ledger_vault"):
            op.execute(f"ALTER TABLE {vault} ALTER data TYPE bytea, ALTER data SET STATISTICS 0")
