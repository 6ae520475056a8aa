"""Mend the identities that Python before 3.11.5 gave to mail with a badly folded header."""

import zlib

import sqlalchemy as sa
from alembic import op

from spamfilter.mail import identity_of

revision = "0019"
down_revision = "0018"

PAGE = sa.text("""
    SELECT id, messages.account_id, identity, compressed
    FROM messages JOIN contents ON message_id = id WHERE id > :after ORDER BY id LIMIT 20""")
TAKEN = sa.text("SELECT 1 FROM messages WHERE account_id = :account AND identity = :new")
TABLES = ("messages", "imap_deliveries", "imap_digests", "delivery_records")


def upgrade() -> None:
    """Give each stored message the identity by which its copies are recognised from now on."""
    connection, after = op.get_bind(), 0
    while rows := connection.execute(PAGE, {"after": after}).all():
        for after, account, old, compressed in rows:  # noqa: B007
            try:
                new = identity_of(zlib.decompress(compressed))
            except (zlib.error, TypeError):  # It is damaged, and `check` says so.
                continue
            change = {"account": account, "old": old, "new": new}
            if new != old and not connection.execute(TAKEN, change).first():
                # This one is a key, and outlasts a copy that was deleted.
                connection.execute(_statement("DELETE FROM imap_digests", ":new"), change)
                for table in TABLES:
                    connection.execute(_statement(f"UPDATE {table} SET identity = :new"), change)


def _statement(start: str, identity: str = ":old") -> sa.TextClause:
    return sa.text(f"{start} WHERE account_id = :account AND identity = {identity}")
