"""Damage that shows without reading any mail: in SQLite's file and its values.

The tables come from the schema, so a new one is covered as soon as it exists. PostgreSQL checks
the types and references of its values itself.
"""

import json
from collections.abc import Callable, Container, Iterator
from contextlib import suppress
from datetime import datetime
from enum import StrEnum
from typing import Any

import sqlalchemy as sa

from spamfilter.errors import DamageError
from spamfilter.store.faults import decoding
from spamfilter.store.schema import Moment
from spamfilter.store.whole_schema import metadata
from spamfilter.terms import Label, LabelSource, RuleKind, Verdict

Condition = sa.ColumnElement[bool]

CHOICES: dict[str, type[StrEnum]] = {
    "messages.label": Label,
    "messages.label_source": LabelSource,
    "messages.verdict": Verdict,
    "label_changes.old_label": Label,
    "label_changes.new_label": Label,
    "training_records.label": Label,
    "sender_rules.kind": RuleKind,
    "site_rules.kind": RuleKind,
}
# What SQLite's typeof() says of a sound value, and the function below that can read its bytes.
STORAGE: list[tuple[Any, str, str | None]] = [
    (Moment, "text", "is_time"),
    (sa.JSON, "text", "is_json"),
    (sa.Text, "text", "is_text"),
    ((sa.Integer, sa.Boolean), "integer", None),
    (sa.Double, "real", None),
    (sa.LargeBinary, "blob", None),
]
READERS: dict[str, Callable[[bytes], object]] = {
    "is_text": bytes.decode,
    "is_json": lambda data: json.loads(data.decode()),
    "is_time": lambda data: datetime.fromisoformat(data.decode()),
}


def file_fault(connection: sa.Connection) -> str | None:
    """Return the first fault that SQLite finds in its pages and indexes, if any."""
    if connection.dialect.name != "sqlite":
        return None
    finding = str(connection.exec_driver_sql("PRAGMA integrity_check(1)").scalar())
    return None if finding == "ok" else finding.splitlines()[-1]


def hides_rows(connection: sa.Connection, table: str) -> bool:
    """Return whether a table that reads without an error has had more rows.

    An index then has more entries. With no index, a page has space that no row accounts for.
    """
    if connection.dialect.name != "sqlite":
        return False
    run = connection.exec_driver_sql
    query = """SELECT name FROM pragma_index_list(?)
        WHERE NOT partial AND name IN (SELECT name FROM sqlite_master)"""
    with suppress(DamageError), decoding("An index"):
        if index := run(query, (table,)).scalar():
            count = f"SELECT count(1) FROM {table}"
            return bool(
                run(f"SELECT ({count} INDEXED BY {index}) > ({count} NOT INDEXED)").scalar()
            )
        return "Fragmentation of" in str(run(f"PRAGMA quick_check({table})").scalar())
    return False


def damaged_rows(connection: sa.Connection, but: Container[str] = ()) -> dict[str, int]:
    """Count, by table, the rows with a value that cannot be read or that refers to nothing."""
    counts = {}
    for table in (table for table in metadata.sorted_tables if table.name not in but):
        query = sa.select(sa.func.count()).select_from(table)
        counts[table.name] = connection.execute(query.where(is_damaged(connection, table))).one()[0]
    return {name: count for name, count in counts.items() if count}


def is_damaged(connection: sa.Connection, table: sa.Table, *names: str) -> Condition:
    """Return the condition that one of these columns is damaged; by default, any of the table's."""
    on_sqlite = connection.dialect.name == "sqlite"
    if on_sqlite:
        _add_functions(connection)
    columns = [table.c[name] for name in names] or list(table.c)
    faults = (fault for column in columns for fault in _faults(column, on_sqlite))
    return sa.literal_column(f"({' OR '.join(faults) or 'FALSE'})", sa.Boolean)


def _faults(column: sa.Column[Any], on_sqlite: bool) -> Iterator[str]:
    """Yield the ways in which a value is damaged. As text, they compile many times as fast."""
    value = f'{column.table.name}."{column.name}"'
    if choices := CHOICES.get(str(column)):
        yield f"{value} NOT IN {tuple(choice.value for choice in choices)}"
    if not on_sqlite:
        return
    kind, reader = next((k, r) for types, k, r in STORAGE if isinstance(column.type, types))
    yield f"typeof({value}) NOT IN ('{kind}', '{'null' if column.nullable else kind}')"
    if reader:
        yield f"{value} IS NOT NULL AND NOT {reader}(CAST({value} AS BLOB))"
    for parent in (key.column for key in column.foreign_keys):
        yield f"{value} IS NOT NULL AND {value} NOT IN (SELECT {parent.name} FROM {parent.table})"


def _add_functions(connection: sa.Connection) -> None:
    def succeeds(read: Callable[[bytes], object]) -> Callable[[bytes | None], bool]:
        def attempt(data: bytes | None) -> bool:
            try:
                read(data or b"")
            except ValueError:
                return False
            return True

        return attempt

    if not connection.info.get("has_readers"):
        driver: Any = connection.connection.driver_connection
        for name, read in READERS.items():
            driver.create_function(name, 1, succeeds(read), deterministic=True)
        connection.info["has_readers"] = True
