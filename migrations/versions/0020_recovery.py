"""Drop the checksums of the search index, and let a new password end a digest's links."""

import sqlalchemy as sa
from alembic import op

revision = "0020"
down_revision = "0019"


def upgrade() -> None:
    """Drop the table, and add the column. Links that were sent already belong to series 0."""
    op.drop_table("search_checksums")
    series = sa.Column("link_series", sa.Integer, nullable=False, server_default="0")
    op.add_column("accounts", series)
