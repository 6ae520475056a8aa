"""IMAP mailboxes, and what is known of the mail in them."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    create_mailboxes()
    create_folders()
    create_deliveries()


def required(name: str, kind: Any, **options: Any) -> sa.Column[Any]:
    return sa.Column(name, kind, nullable=False, **options)


def part_of(table: str, name: str, **options: Any) -> sa.Column[int]:
    parent = sa.ForeignKey(f"{table}.id", ondelete="CASCADE")
    return sa.Column(name, sa.Integer, parent, nullable=False, **options)


def owner(**options: Any) -> sa.Column[int]:
    return part_of("accounts", "account_id", **options)


def create_mailboxes() -> None:
    op.create_table(
        "imap_mailboxes",
        sa.Column("id", sa.Integer, primary_key=True),
        owner(),
        required("name", sa.Text),
        required("host", sa.Text),
        required("port", sa.Integer),
        required("starttls", sa.Boolean),
        required("username", sa.Text),
        required("oauth", sa.Boolean),
        required("secret", sa.Text),
        required("chosen", sa.JSON),
        required("plan", sa.JSON),
        required("confirmed", sa.Boolean),
        required("moving", sa.Boolean),
        sa.Column("obstacle", sa.Text),
        sa.Column("first_action", sa.Integer),
        required("created_at", sa.DateTime),
        sa.Column("asked_at", sa.DateTime),
        sa.Column("learned_at", sa.DateTime),
        sa.Column("synced_at", sa.DateTime),
        sa.Column("error", sa.Text),
        sa.UniqueConstraint("account_id", "name"),
        sqlite_autoincrement=True,
    )


def create_folders() -> None:
    op.create_table(
        "imap_folders",
        sa.Column("id", sa.Integer, primary_key=True),
        owner(),
        part_of("imap_mailboxes", "mailbox_id", index=True),
        required("name", sa.Text),
        required("place", sa.Text),
        required("uidvalidity", sa.BigInteger),
        required("next_uid", sa.BigInteger),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "imap_copies",
        part_of("imap_folders", "folder_id", primary_key=True),
        sa.Column("uid", sa.BigInteger, primary_key=True, autoincrement=False),
        owner(),
        sa.Column("queue", sa.Text),
        sa.Column("delivery", sa.Text),
        required("flagged_deleted", sa.Boolean),
    )
    op.create_index("imap_copies_by_delivery", "imap_copies", ["delivery"])


def create_deliveries() -> None:
    op.create_table(
        "imap_deliveries",
        part_of("imap_mailboxes", "mailbox_id", primary_key=True),
        sa.Column("digest", sa.Text, primary_key=True),
        owner(),
        required("identity", sa.Text),
        sa.Column("in_junk", sa.Boolean),
        sa.Column("news", sa.Text),
        required("fresh", sa.Boolean),
        sa.Column("label", sa.Text),
        sa.Column("wanted", sa.Text),
        sa.Column("came_from", sa.Text),
        sa.Column("begun", sa.JSON),
    )
    op.create_table(
        "imap_digests",
        owner(primary_key=True),
        sa.Column("identity", sa.Text, primary_key=True),
        required("junked", sa.Boolean),
    )
