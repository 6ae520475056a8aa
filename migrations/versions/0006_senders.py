"""Rules, correspondents, and what each stored message claims of its sender."""

import zlib
from typing import Any

import sqlalchemy as sa
from alembic import op

from spamfilter.mail.authentication import claim_of, parse_header
from spamfilter.mail.domains import domain_of

revision = "0006"
down_revision = "0005"

PAGE = 500


def part_of(table: str, column: str, **options: Any) -> sa.Column[int]:
    """Return a column that refers to the row which this one is deleted with."""
    parent = sa.ForeignKey(f"{table}.id", ondelete="CASCADE")
    return sa.Column(column, sa.Integer, parent, nullable=False, **options)


def upgrade() -> None:
    """Make the tables, and read the header of every stored message."""
    claims = op.create_table(
        "sender_claims",
        part_of("messages", "message_id", primary_key=True),
        part_of("accounts", "account_id"),
        sa.Column("domain", sa.Text, nullable=False),
        sa.Column("results", sa.Text, nullable=False),
        sa.Column("replies_to", sa.Text, nullable=False),
    )
    op.create_table(
        "trusted_servers",
        part_of("accounts", "account_id", primary_key=True),
        sa.Column("detected", sa.Text, nullable=False),
        sa.Column("configured", sa.Text),
        sa.Column("detect_after", sa.Integer, nullable=False),
    )
    op.create_table(
        "sender_rules",
        part_of("accounts", "account_id", primary_key=True),
        sa.Column("pattern", sa.Text, primary_key=True),
        sa.Column("kind", sa.Text, nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "rule_changes",
        part_of("actions", "action_id", primary_key=True),
        sa.Column("pattern", sa.Text, primary_key=True),
        part_of("accounts", "account_id"),
        sa.Column("old_kind", sa.Text),
        sa.Column("new_kind", sa.Text),
    )
    op.create_table(
        "correspondents",
        part_of("accounts", "account_id", primary_key=True),
        sa.Column("address", sa.Text, primary_key=True),
        sa.Column("is_recipient", sa.Boolean, nullable=False),
        sa.Column("is_own", sa.Boolean, nullable=False),
        sa.Column("written_at", sa.DateTime),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "sent_messages",
        part_of("accounts", "account_id", primary_key=True),
        sa.Column("key", sa.Text, primary_key=True),
        sa.Column("domain", sa.Text, primary_key=True),
        sqlite_with_rowid=False,
    )
    _fill(claims)
    op.create_index("claims_by_domain", "sender_claims", ["account_id", "domain"])
    op.create_index("rule_changes_by_pattern", "rule_changes", ["account_id", "pattern"])
    for name, table, columns, condition in (
        ("spam_by_sender", "messages", ["account_id", "sender_address"], "label = 'spam'"),
        ("passes_by_domain", "sender_claims", ["domain", "account_id"], "results LIKE '%pass%'"),
    ):
        where = sa.text(condition)
        op.create_index(name, table, columns, sqlite_where=where, postgresql_where=where)


def _fill(claims: sa.Table) -> None:
    """Give every message its row. Each is read alone, as one may take 50 MB."""
    connection = op.get_bind()
    page = sa.text("SELECT id, account_id FROM messages WHERE id > :last ORDER BY id LIMIT :size")
    content = sa.text("SELECT compressed FROM contents WHERE message_id = :id")
    last = 0
    while messages := connection.execute(page, {"last": last, "size": PAGE}).all():
        rows = []
        for last, account_id in messages:
            try:
                raw = zlib.decompress(connection.scalar(content, {"id": last}) or b"")
            except zlib.error:  # a damaged message must not keep the store from opening
                raw = b""
            address, results, replies_to = claim_of(parse_header(raw))[:3]
            row = last, account_id, domain_of(address), results, replies_to
            rows.append(dict(zip(claims.c.keys(), row, strict=True)))
        connection.execute(claims.insert(), rows)
