"""The statements with which a damaged store is put right."""

from collections.abc import Mapping
from typing import Any

import sqlalchemy as sa

from spamfilter.store import list_sizes
from spamfilter.store.accounts import restamp
from spamfilter.store.database import Transaction
from spamfilter.store.integrity import is_damaged
from spamfilter.store.nightly.schema import changes
from spamfilter.store.schema import accounts, contents, label_changes, messages
from spamfilter.store.whole_schema import metadata
from spamfilter.terms import LabelSource, Verdict, now

# An account's rows in these tables follow from its mail. A model takes its own rows with it.
DERIVED = (
    *("models", "vectors", "tokens", "night_terms"),
    *("sender_claims", "known_senders", "trusted_servers"),
)
# A damaged row of these tables can go without asking, as it holds nothing that a person gave.
EXPENDABLE_TABLES = {*DERIVED, "model_blocks", "training_records", "pending_work", "sessions"}
EXPENDABLE_TABLES |= {"runs", "verdict_changes", "site_models", "site_tokens", "site_weighings"}
EXPENDABLE_TABLES |= {"password_links", "delivery_counts", "digests", "sightings"}
EXPENDABLE_TABLES |= {"list_sizes", "search_checksums"}
# These tables are mended value by value. A row that has lost its bytes is a damaged message.
MENDED_TABLES = {"accounts", "messages", "contents"}


def rebuild_indexes(connection: sa.Connection) -> None:
    """Make SQLite's indexes again from their tables."""
    if connection.dialect.name == "sqlite":
        connection.exec_driver_sql("REINDEX")


def mend_rows(connection: sa.Connection, *, delete_any: bool) -> tuple[int, int]:
    """Replace the damaged values that have a stand-in, and delete damaged rows that can be spared.

    With `delete_any`, delete the other damaged rows too, except accounts.
    Return the number of all changes, and of those other rows.
    """
    mended = lost = 0
    for column, stand_in in _stand_ins().items():
        damaged = is_damaged(connection, column.table, column.key)
        update = column.table.update().where(damaged).values({column: stand_in})
        mended += connection.execute(update).rowcount
    for table in metadata.sorted_tables:
        is_expendable = table.name in EXPENDABLE_TABLES
        if is_expendable or (delete_any and table is not accounts):
            gone = connection.execute(table.delete().where(is_damaged(connection, table))).rowcount
            mended += gone
            lost += 0 if is_expendable else gone
    list_sizes.recount(connection)
    return mended, lost


def delete_derived(tx: Transaction) -> None:
    """Delete all that follows from the account's mail, and number its tokens from 1 again."""
    for table in (metadata.tables[name] for name in DERIVED):
        tx.execute(table.delete().where(tx.owns(table)))
    tx.execute(changes.update().where(tx.owns(changes)).values(shifts=None))  # they hold token ids
    tx.execute(accounts.update().where(accounts.c.id == tx.account_id).values(next_token_id=1))
    restamp(tx)


def set_headings(tx: Transaction, by_message: Mapping[int, Mapping[str, Any]]) -> None:
    """Store new values, by the name of their column, in these messages' rows."""
    its_row = messages.c.id == sa.bindparam("message"), tx.owns(messages)
    if rows := [{"message": key, **values} for key, values in by_message.items()]:
        tx.execute(messages.update().where(*its_row), rows)


def _stand_ins() -> dict[sa.Column[Any], object]:
    """Return what takes the place of a damaged value. The mail then supplies the headings."""
    last_label = (
        sa.select(label_changes.c.new_label)
        .where(label_changes.c.message_id == messages.c.id)
        .order_by(label_changes.c.id.desc())
        .limit(1)
    )
    its_bytes = contents.c.message_id == messages.c.id
    by_bytes, by_row = (sa.select(t.c.account_id).where(its_bytes) for t in (contents, messages))
    texts = messages.c["sender", "sender_address", "subject", "snippet", "recipients", "header_id"]
    return {
        accounts.c.next_token_id: 1,
        accounts.c.stamp: 0,
        accounts.c.scored_under: "unknown",
        accounts.c.created_at: now(),
        accounts.c.is_operator: False,
        accounts.c.is_disabled: True,  # in doubt, nobody is let in
        messages.c.account_id: sa.func.coalesce(by_bytes.scalar_subquery(), messages.c.account_id),
        contents.c.account_id: sa.func.coalesce(by_row.scalar_subquery(), contents.c.account_id),
        messages.c.label: last_label.scalar_subquery(),
        messages.c.label_source: LabelSource.PERSON.value,  # No job overrules a person's label.
        messages.c.verdict: Verdict.UNSURE.value,
        messages.c.score: 0.0,
        messages.c.size: 0,
        messages.c.origin: "file",
        messages.c.identity: sa.cast(messages.c.id, sa.Text),
        messages.c.arrived_at: None,
        messages.c.stored_at: now(),
        **dict.fromkeys(texts, ""),
    }
