"""The site's model and rules, and which stored messages hold the GTUBE test string."""

import zlib

import sqlalchemy as sa
from alembic import op

from spamfilter.mail import parse
from spamfilter.mail.gtube import has_gtube

revision = "0011"
down_revision = "0010"


def model_id() -> sa.Column[int]:
    """Return the column that gives a row its site model."""
    parent = sa.ForeignKey("site_models.id", ondelete="CASCADE")
    return sa.Column("model_id", sa.Integer, parent, primary_key=True)


def upgrade() -> None:
    """Make the tables, and look through the stored mail."""
    op.create_table(
        "site_models",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("live", sa.Boolean, nullable=False),
        sqlite_autoincrement=True,
    )
    numbers = "ham", "spam", "first_holder", "second_holder"
    op.create_table(
        "site_tokens",
        model_id(),
        sa.Column("key", sa.BigInteger, primary_key=True),
        *(sa.Column(name, sa.Integer, nullable=False) for name in numbers),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "site_weighings",
        model_id(),
        sa.Column("reader", sa.Integer, primary_key=True),
        sa.Column("log_size_ratio", sa.Double, nullable=False),
        sa.Column("scale", sa.Double, nullable=False),
    )
    op.create_table(
        "site_rules",
        sa.Column("pattern", sa.Text, primary_key=True),
        sa.Column("kind", sa.Text, nullable=False),
        sqlite_with_rowid=False,
    )
    column = sa.Column("has_gtube", sa.Boolean, nullable=False, server_default=sa.false())
    op.add_column("sender_claims", column)
    holds = sa.text("has_gtube")
    op.create_index(
        "gtube_claims", "sender_claims", ["account_id"], sqlite_where=holds, postgresql_where=holds
    )
    _find_gtube()


def _find_gtube() -> None:
    """Note the messages that hold it. Each is read alone, as one may take 50 MB."""
    connection = op.get_bind()
    content = sa.text("SELECT compressed FROM contents WHERE message_id = :id")
    note = sa.text("UPDATE sender_claims SET has_gtube = TRUE WHERE message_id = :id")
    for key in connection.scalars(sa.text("SELECT id FROM messages")).all():
        try:
            raw = zlib.decompress(connection.scalar(content, {"id": key}) or b"")
        except zlib.error:  # a damaged message must not keep the store from opening
            continue
        if (b"GTUBE" in raw or b"C4JDBQADN1" in raw) and has_gtube(parse(raw)):
            connection.execute(note, {"id": key})
