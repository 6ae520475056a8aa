"""The index of known senders, and the signs of impersonation in each stored message."""

import zlib
from collections import Counter

import sqlalchemy as sa
from alembic import op

from spamfilter.app.scoring.known_senders import entries_of_address, entries_of_good_mail
from spamfilter.mail import parse
from spamfilter.mail.authentication import claim_of
from spamfilter.mail.domains import domain_of

revision = "0016"
down_revision = "0015"

PAGE = 500
FIELDS = "results replies_to has_gtube name route leads_to has_program bounced".split()  # noqa: SIM905


def upgrade() -> None:
    """Add the columns and the table, and read every stored message again.

    Migration 0015 has made a retrain due, which detects the servers afresh and reclassifies.
    """
    for name in ("name", "route", "leads_to", "has_program", "bounced"):
        kind, default = (sa.Boolean(), sa.false()) if name == "has_program" else (sa.Text(), "")
        op.add_column(
            "sender_claims", sa.Column(name, kind, nullable=False, server_default=default)
        )
    op.add_column("sender_claims", sa.Column("imitates", sa.Text))
    op.execute("""
        CREATE INDEX imitations ON sender_claims (account_id, imitates)
        WHERE imitates IS NOT NULL""")
    account = sa.ForeignKey("accounts.id", ondelete="CASCADE")
    known = op.create_table(
        "known_senders",
        sa.Column("account_id", sa.Integer, account, primary_key=True),
        sa.Column("key", sa.Text, primary_key=True),
        sa.Column("value", sa.Text, primary_key=True),
        sa.Column("sources", sa.Integer, nullable=False),
        sqlite_with_rowid=False,
    )
    connection = op.get_bind()
    addresses = sa.text("SELECT address FROM correspondents WHERE account_id = :id")
    for account_id in connection.scalars(sa.text("SELECT id FROM accounts")).all():
        entries = _read_again(account_id)
        for address in connection.scalars(addresses, {"id": account_id}).all():
            entries.update(entries_of_address(address))
        rows = [(account_id, *entry, sources) for entry, sources in entries.items()]
        op.bulk_insert(known, [dict(zip(known.c.keys(), row, strict=True)) for row in rows])


def _read_again(account_id: int) -> Counter[tuple[str, str]]:
    """Store each message's claim, and return the entries of the good mail."""
    connection, entries, last = op.get_bind(), Counter[tuple[str, str]](), 0
    page = sa.text("""
        SELECT id, label, sender_address FROM messages WHERE account_id = :account AND id > :last
        ORDER BY id LIMIT :size""")
    content = sa.text("SELECT compressed FROM contents WHERE message_id = :id")
    changes = ", ".join(f"{name} = :{name}" for name in ("domain", *FIELDS))
    set_claim = sa.text(f"UPDATE sender_claims SET {changes} WHERE message_id = :id")
    set_address = sa.text("UPDATE messages SET sender_address = :address WHERE id = :id")
    wanted = {"account": account_id, "size": PAGE}
    while messages := connection.execute(page, wanted | {"last": last}).all():
        rows = []
        for last, label, address in messages:
            try:
                raw = zlib.decompress(connection.scalar(content, {"id": last}) or b"")
            except (zlib.error, TypeError):  # Damage must not keep the store from opening.
                continue
            claim = claim_of(parse(raw))
            rows.append({"id": last, "domain": domain_of(claim.address), **claim._asdict()})
            if claim.address != address:  # Its local part is in quotes.
                connection.execute(set_address, rows[-1])
            if label == "ham":
                entries.update(entries_of_good_mail(claim))
        if rows:
            connection.execute(set_claim, rows)
    return entries
