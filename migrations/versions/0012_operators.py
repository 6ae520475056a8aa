"""Roles, password links, site defaults, records of deliveries, digests, and more to search by."""

import zlib
from typing import Any

import sqlalchemy as sa
from alembic import op

from spamfilter.mail.addressing import header_id_in, recipients_in
from spamfilter.mail.authentication import parse_header

revision = "0012"
down_revision = "0011"

PAGE = 500
MAX_HEADER_BYTES = 1 << 18


def owner(**options: Any) -> sa.Column[int]:
    """Return the column that gives a row its account."""
    parent = sa.ForeignKey("accounts.id", ondelete="CASCADE")
    return sa.Column("account_id", sa.Integer, parent, **options)


def flag(name: str) -> sa.Column[bool]:
    """Return a column that is false unless it is set."""
    return sa.Column(name, sa.Boolean, nullable=False, server_default=sa.false())


def upgrade() -> None:
    """Make the tables. Nobody is an operator, and a store that was in use records nothing."""
    op.add_column("accounts", flag("is_operator"))
    op.add_column("accounts", flag("is_disabled"))
    op.create_table(
        "password_links",
        owner(primary_key=True),
        sa.Column("digest", sa.Text, nullable=False, unique=True),
        sa.Column("expires_at", sa.DateTime, nullable=False),
    )
    site_values = op.create_table(
        "site_values",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("value", sa.JSON, nullable=False),
    )
    if op.get_bind().scalar(sa.text("SELECT count(*) FROM accounts")):
        op.bulk_insert(site_values, [{"name": "defaults", "value": {"record_days": 0}}])
    _make_delivery_tables()
    for name in ("recipients", "header_id"):
        op.add_column("messages", sa.Column(name, sa.Text, nullable=False, server_default=""))
    _fill_messages()


def _make_delivery_tables() -> None:
    op.create_table(
        "delivery_records",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
        owner(),
        sa.Column("delivered_at", sa.DateTime, nullable=False),
        *(
            sa.Column(name, sa.Text, nullable=False)
            for name in ("door", "recipient", "identity", "sender", "header_id", "verdict")
        ),
        sa.Column("score", sa.Double, nullable=False),
        sa.Column("points", sa.Double, nullable=False),
        flag("found_in_junk"),
        sa.Column("subject", sa.Text, nullable=False),
        sa.Column("terms", sa.JSON, nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_index("records_by_time", "delivery_records", ["account_id", "delivered_at"])
    op.create_index("records_by_identity", "delivery_records", ["account_id", "identity"])
    op.create_table(
        "delivery_counts",
        sa.Column("door", sa.Text, primary_key=True),
        sa.Column("outcome", sa.Text, primary_key=True),
        sa.Column("within_ms", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("deliveries", sa.BigInteger, nullable=False),
        sa.Column("seconds", sa.Double, nullable=False),
        sa.Column("last_at", sa.DateTime, nullable=False),
    )
    op.create_table(
        "digests",
        owner(primary_key=True),
        sa.Column("made_at", sa.DateTime),
        sa.Column("last_record_id", sa.BigInteger, nullable=False),
        sa.Column("error", sa.Text),
    )


def _fill_messages() -> None:
    """Give every message its recipients and Message-ID. Each is read alone, as it may be large."""
    connection = op.get_bind()
    page = sa.text("SELECT id FROM messages WHERE id > :last ORDER BY id LIMIT :size")
    content = sa.text("SELECT compressed FROM contents WHERE message_id = :id")
    update = sa.text("UPDATE messages SET recipients = :to, header_id = :header WHERE id = :id")
    last = 0
    while ids := connection.scalars(page, {"last": last, "size": PAGE}).all():
        rows = []
        for last in ids:
            try:
                compressed = connection.scalar(content, {"id": last}) or b""
                raw = zlib.decompressobj().decompress(compressed, MAX_HEADER_BYTES)
            except zlib.error:  # a damaged message must not keep the store from opening
                raw = b""
            fields = parse_header(raw).fields
            rows.append({"id": last, "to": recipients_in(fields), "header": header_id_in(fields)})
        connection.execute(update, rows)
