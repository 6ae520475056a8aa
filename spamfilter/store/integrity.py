"""Damage that shows without reading any mail: in SQLite's file and its values.

The tables come from the schema, so a new one is covered as soon as it exists. PostgreSQL checks
the types and references of its values itself.
"""

import json
from collections.abc import Callable, Container
from datetime import datetime
from enum import StrEnum
from typing import Any

import sqlalchemy as sa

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


def damaged_rows(connection: sa.Connection, but: Container[str] = ()) -> dict[str, int]:
    """Count, by table, the rows with a value that cannot be read or that refers to nothing."""
    counts = {}
    for table in (table for table in metadata.sorted_tables if table.name not in but):
        query = sa.select(sa.func.count()).select_from(table)
        counts[table.name] = connection.execute(query.where(is_damaged(connection, table))).one()[0]
    return {name: count for name, count in counts.items() if count}


def is_damaged(connection: sa.Connection, table: sa.Table, *names: str) -> Condition:
    """Return the condition that one of these columns is damaged; by default, any of the table's."""
    columns = [table.c[name] for name in names] or list(table.c)
    faults: list[Condition] = [
        column.not_in([choice.value for choice in CHOICES[str(column)]])
        for column in columns
        if str(column) in CHOICES
    ]
    if connection.dialect.name == "sqlite":
        _add_functions(connection)
        faults += (column.is_not(None) & _is_unreadable(column) for column in columns)
        faults += (column.is_(None) for column in columns if not column.nullable)
        for column in columns:
            for key in column.foreign_keys:
                faults.append(column.is_not(None) & column.not_in(sa.select(key.column)))
    return sa.or_(sa.false(), *faults)


def _is_unreadable(column: sa.Column[Any]) -> Condition:
    kind, reader = next((k, r) for types, k, r in STORAGE if isinstance(column.type, types))
    has_other_type = sa.func.typeof(column) != kind
    if reader is None:
        return has_other_type
    return sa.or_(has_other_type, sa.Function(reader, sa.cast(column, sa.LargeBinary)) == 0)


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
