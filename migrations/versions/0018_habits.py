"""Folders that are left out, junk marks and stars, and where a mail server saw a message."""

import sqlalchemy as sa
from alembic import op

revision = "0018"
down_revision = "0017"


def upgrade() -> None:
    """Add the columns."""
    left_out = sa.Column("left_out_folders", sa.JSON, nullable=False, server_default="{}")
    op.add_column("imap_mailboxes", left_out)
    op.add_column("imap_copies", sa.Column("marked_junk", sa.Boolean))
    starred = sa.Column("came_starred", sa.Boolean, nullable=False, server_default=sa.false())
    op.add_column("imap_deliveries", starred)
    op.add_column("sightings", sa.Column("folder", sa.Text, nullable=False, server_default=""))
