"""Copying what follows from nothing out of a damaged store, into a new one.

The new store is a SQLite file, whichever database the damaged one is in.
"""

import glob
import sqlite3
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from contextlib import closing, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from spamfilter.errors import DamageError, StoreError
from spamfilter.store import dump, list_sizes, migrate, salvage
from spamfilter.store.accounts import ids_by_name
from spamfilter.store.database import Database, Transaction
from spamfilter.store.dump import RowBatch
from spamfilter.store.faults import decoding
from spamfilter.store.integrity import hides_rows, is_damaged
from spamfilter.store.nightly.schema import changes
from spamfilter.store.schema import accounts, contents, label_changes, messages
from spamfilter.store.whole_schema import metadata
from spamfilter.terms import LabelSource, Verdict, now

# These tables follow from the mail, so a repair never reads them.
DERIVED = {"tokens", "vectors", "models", "model_blocks", "training_records", "night_terms"}
DERIVED |= {"sender_claims", "known_senders", "trusted_servers", "list_sizes", "pending_work"}
DERIVED |= {"site_models", "site_tokens", "site_weighings"}
# These are copied, but nobody is told of a lost row, as it held nothing that a person gave.
EXPENDABLE = {"sessions", "password_links", "runs", "verdict_changes"}
EXPENDABLE |= {"delivery_counts", "digests", "sightings"}
# A damaged value in these costs no row. A row that has lost its bytes is a damaged message.
MENDED = {"accounts", "messages", "contents"}
KEPT = ".damaged-"  # between the name of a store and the time of its repair


@dataclass
class Losses:
    """What could not be copied as it was."""

    torn_tables: list[str] = field(default_factory=list)  # Some of their pages cannot be read.
    rows: Counter[str] = field(default_factory=Counter)  # damaged or orphaned, by table
    accounts: list[str] = field(default_factory=list)  # Only their names were saved.
    messages: list[int] = field(default_factory=list)  # Their labels come from the history.

    def __bool__(self) -> bool:
        return any(vars(self).values())


def copy_given(damaged: Database, new: Database, damaged_copy: Path) -> Losses:
    """Fill the store that `make_empty` made with all that can be read and follows from nothing.

    If anything is lost from a SQLite file, that file is copied to `damaged_copy`.
    """
    losses = Losses()
    with damaged.transaction() as source:
        driver: Any = source.connection.driver_connection

        def copy_file() -> Path:
            if not damaged_copy.exists():
                damaged_copy.touch(mode=0o600)
                with closing(sqlite3.connect(damaged_copy)) as copy:
                    driver.backup(copy)
            return damaged_copy

        if damaged.file:
            driver.text_factory = salvage.text_or_bytes
        with new.connect() as target:
            target.detach()  # Rows come in before those that they refer to are made up.
            target.exec_driver_sql("PRAGMA foreign_keys = OFF")
            target.exec_driver_sql("BEGIN")
            for table in _given_tables(target, on_sqlite=bool(damaged.file)):
                if not sa.inspect(source).has_table(table.name):
                    raise _beyond_repair(damaged)
                if not _copy_table(source, target, table, copy_file):
                    losses.torn_tables += {table.name} - EXPENDABLE
            with suppress(DamageError), decoding("The last ids"), source.begin_nested():
                dump.continue_after(target, dump.last_ids(source))
            listed = account_ids(damaged) if "accounts" in losses.torn_tables else {}
            losses.accounts = _make_up_accounts(target, listed)
            target.exec_driver_sql("COMMIT")
        migrate.ensure_current(new)
        with new.transaction(write=True) as target:
            _mend(target, losses)
        if losses and damaged.file:
            copy_file()
        source.rollback()  # SQLite commits no transaction that has met damage.
    return losses


def make_empty(damaged: Database, new: Database) -> None:
    """Make an empty store of the damaged one's revision, or else of the newest."""
    try:
        with damaged.transaction():
            pass
    except DamageError:
        raise _beyond_repair(damaged) from None
    revision = None
    with suppress(DamageError):
        revision = migrate.revision_of(damaged)
    is_older = revision in migrate.known_revisions()[:-1]
    migrate.upgrade(new, str(revision) if is_older else "head")
    new.vacuum()  # Only then does SQLite keep the map of pages that a later salvage needs.


def _beyond_repair(damaged: Database) -> DamageError:
    return DamageError(
        f"The store {damaged.name} has lost its list of tables, or is not a spamfilter store, and "
        "was left as it is. Move it away with its -wal file, and restore a backup."
    )


def kept_files(store: Path) -> list[Path]:
    """Return the damaged files that repairs have kept beside a store."""
    real = store.resolve()
    return sorted(real.parent.glob(f"{glob.escape(real.name)}{KEPT}*"))


def account_ids(damaged: Database) -> dict[str, int]:
    """Return the accounts' ids by name, if SQLite's index of the names or the table has them."""
    with suppress(StoreError), damaged.transaction() as connection:
        return ids_by_name(connection)
    return {}


def _given_tables(target: sa.Connection, *, on_sqlite: bool) -> list[sa.TableClause]:
    """Return the tables to copy. SQLite's are as its revision has them, with values as stored."""
    given = [table for table in metadata.sorted_tables if table.name not in DERIVED]
    if not on_sqlite:
        return list(given)
    schema = sa.inspect(target)
    return [
        sa.table(table.name, *(sa.column(each["name"]) for each in schema.get_columns(table.name)))
        for table in given
        if schema.has_table(table.name)
    ]


def _copy_table(
    source: sa.Connection, target: sa.Connection, table: sa.TableClause, copy: Callable[[], Path]
) -> bool:
    """Copy a table's rows, and return whether that was all of them."""

    def load(pages: Iterable[RowBatch]) -> int:
        """Insert the rows that fit, and return how many did not."""
        insert = sa.table(table.name, *(sa.column(c.name) for c in table.c)).insert()
        sql = insert.prefix_with("OR IGNORE").compile(target).string
        return sum(
            len(rows) - target.exec_driver_sql(sql, list(rows)).rowcount for *_, rows in pages
        )

    with suppress(DamageError), decoding("A table"), source.begin_nested():
        return not (load(dump.pages(source, [table])) or hides_rows(source, table.name))
    on_sqlite = source.dialect.name == "sqlite"
    load(salvage.of_sqlite(copy(), table) if on_sqlite else salvage.of_postgresql(source, table))
    return False


def _make_up_accounts(target: sa.Connection, ids: Mapping[str, int]) -> list[str]:
    """Give a row to each account that has lost its own, and return their names."""
    owner = contents.c.account_id
    agreed = sa.select(owner).outerjoin_from(contents, messages).distinct()
    agreed = agreed.where(sa.func.coalesce(messages.c.account_id, owner) == owner)
    kept = {row.name: row.id for row in target.execute(sa.select(*accounts.c["name", "id"]))}
    names = {key: f"account-{key}" for key in target.scalars(agreed)}
    names |= {key: name for name, key in ids.items() if name not in kept}
    for key in kept.values():
        names.pop(key, None)
    insert = """INSERT INTO accounts (id, name, settings, next_token_id, created_at)
        VALUES (?, ?, '{}', 1, datetime())"""
    for row in names.items():
        target.exec_driver_sql(insert, row)
    return list(names.values())


def _mend(connection: sa.Connection, losses: Losses) -> None:
    """Replace the damaged values that have a stand-in, and delete the other damaged rows."""
    run = connection.execute
    for name in DERIVED:  # A migration may have filled them.
        run(metadata.tables[name].delete())
    run(accounts.update().values(next_token_id=1, scored_under="unknown"))
    run(accounts.update().where(accounts.c.name.in_(losses.accounts)).values(is_disabled=True))
    run(changes.update().values(shifts=None))  # They hold token ids.
    # Bytes that have lost their row get one of damaged values, which the stand-ins then replace.
    damaged = [sa.literal(b"").label(column.name) for column in list(messages.c)[3:]]
    rows = sa.select(*contents.c["message_id", "account_id"], contents.c.message_id + 0, *damaged)
    rows = rows.where(is_damaged(connection, contents, "message_id"))
    rows = rows.where(~is_damaged(connection, contents, "account_id"))
    made = messages.insert().from_select(messages.c.keys(), rows).returning(messages.c.id)
    losses.messages = list(connection.scalars(made))
    for column, stand_in in _stand_ins().items():
        where = is_damaged(connection, column.table, column.key)
        run(column.table.update().where(where).values({column: stand_in}))
    for table in (table for table in metadata.sorted_tables if table is not accounts):
        gone = run(table.delete().where(is_damaged(connection, table))).rowcount
        if gone and table.name not in EXPENDABLE | DERIVED:
            losses.rows[table.name] = gone
    list_sizes.recount(connection)


def _stand_ins() -> dict[sa.Column[Any], object]:
    """Return what takes the place of a damaged value. The mail then supplies the headings."""
    history = sa.select().where(label_changes.c.message_id == messages.c.id)
    history = history.order_by(label_changes.c.id.desc()).limit(1)
    label, source = (
        history.add_columns(column).scalar_subquery()
        for column in label_changes.c["new_label", "new_source"]
    )
    by_person = sa.case((messages.c.label.is_not(None), LabelSource.PERSON.value))
    its_bytes = contents.c.message_id == messages.c.id
    by_bytes, by_row = (sa.select(t.c.account_id).where(its_bytes) for t in (contents, messages))
    texts = messages.c["sender", "sender_address", "subject", "snippet", "recipients", "header_id"]
    return {
        accounts.c.name: "account-" + sa.cast(accounts.c.id, sa.Text),
        accounts.c.password_hash: "",  # which no password has
        accounts.c.created_at: now(),
        accounts.c.is_operator: False,
        accounts.c.is_disabled: True,  # In doubt, nobody is let in.
        **dict.fromkeys(accounts.c["stamp", "link_series"], -1),
        messages.c.account_id: sa.func.coalesce(by_bytes.scalar_subquery(), messages.c.account_id),
        contents.c.account_id: sa.func.coalesce(by_row.scalar_subquery(), contents.c.account_id),
        messages.c.label: label,
        messages.c.label_source: sa.func.coalesce(source, by_person),
        messages.c.verdict: Verdict.UNSURE.value,
        messages.c.score: 0.0,
        messages.c.size: 0,
        messages.c.origin: "file",
        messages.c.identity: sa.cast(messages.c.id, sa.Text),
        messages.c.arrived_at: None,
        messages.c.stored_at: now(),
        **dict.fromkeys(texts, ""),
    }


def set_headings(tx: Transaction, by_message: Mapping[int, Mapping[str, Any]]) -> None:
    """Store these messages' headings. A time of arrival stays, as the mailbox knew it better."""
    its_row = messages.c.id == sa.bindparam("message"), tx.owns(messages)
    written = sa.bindparam("written", type_=messages.c.arrived_at.type)
    update = messages.update().values(arrived_at=sa.func.coalesce(messages.c.arrived_at, written))
    rows = [{"message": key, **values} for key, values in by_message.items()]
    for row in rows:
        row["written"] = row.pop("arrived_at")
    if rows:
        tx.execute(update.where(*its_row), rows)
