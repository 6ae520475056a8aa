"""IMAP: OAuth, a download budget, a third side for unsure mail, and folders in the history."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    """Add the columns and the table, and turn each delivery's in_junk into its side."""
    added: dict[str, list[sa.Column[Any]]] = {
        "imap_mailboxes": [
            sa.Column("oauth_provider", sa.Text),
            sa.Column("ham_folders", sa.JSON, nullable=False, server_default="[]"),
            sa.Column("brings_back", sa.Boolean, nullable=False, server_default=sa.false()),
            sa.Column("downloaded", sa.JSON, nullable=False, server_default="{}"),
        ],
        "imap_copies": [
            sa.Column("arrived_at", sa.DateTime),
            sa.Column("new_since", sa.DateTime),
            sa.Column("drops", sa.Integer, nullable=False, server_default="0"),
            sa.Column("dropped_at", sa.DateTime),
        ],
        "imap_deliveries": [
            sa.Column("side", sa.Text),
            sa.Column("folder", sa.Text),
            sa.Column("first_side", sa.Text),
            sa.Column("fingerprint", sa.Text),
            sa.Column("size", sa.BigInteger),
        ],
    }
    for table, columns in added.items():
        for column in columns:
            op.add_column(table, column)
    side = "CASE WHEN in_junk THEN 'junk' WHEN NOT in_junk THEN 'inbox' END"
    folder = """SELECT min(f.name) FROM imap_copies c JOIN imap_folders f ON f.id = c.folder_id
        WHERE c.delivery = imap_deliveries.digest AND f.mailbox_id = imap_deliveries.mailbox_id"""
    op.execute(
        f"UPDATE imap_deliveries SET side = {side}, first_side = {side}, folder = ({folder})"
    )
    with op.batch_alter_table("imap_deliveries") as deliveries:
        deliveries.drop_column("in_junk")
    op.create_index("imap_deliveries_by_fingerprint", "imap_deliveries", ["fingerprint"])

    action = sa.ForeignKey("actions.id", ondelete="CASCADE")
    owner = sa.ForeignKey("accounts.id", ondelete="CASCADE")
    op.create_table(
        "imap_action_folders",
        sa.Column("action_id", sa.Integer, action, primary_key=True),
        sa.Column("mailbox", sa.Text, primary_key=True),
        sa.Column("source", sa.Text, primary_key=True),
        sa.Column("folder", sa.Text, primary_key=True),
        sa.Column("account_id", sa.Integer, owner, nullable=False),
        sa.Column("messages", sa.Integer, nullable=False),
    )
