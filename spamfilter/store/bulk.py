"""Statements over many rows or many values, the quick way for each database."""

import json
import re
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import chain
from typing import TYPE_CHECKING, Any

import sqlalchemy as sa
from sqlalchemy.dialects import sqlite

from spamfilter.store.database import Transaction

if TYPE_CHECKING:
    from sqlalchemy.dialects import postgresql

ROWS_PER_STATEMENT = 500, 1  # SQLite compiles each size, and a size between these slows a label


def among(
    tx: Transaction, column: sa.ColumnElement[Any], values: Iterable[int] | Iterable[str]
) -> sa.ColumnElement[bool]:
    """Return the condition `column IN values`, with one parameter however many there are."""
    return _among(column, tx.on_sqlite, None, _as_parameter(tx, column, values))


def rows_among(
    tx: Transaction,
    query: sa.Select[Any] | sa.Update,
    column: sa.ColumnElement[Any],
    values: Iterable[int] | Iterable[str],
    **parameters: Any,
) -> Sequence[Any]:
    """Run a constant statement on the rows in which `column` is among the values."""
    narrowed = _narrowed(query, column, tx.on_sqlite)
    return tx.run(narrowed, wanted=_as_parameter(tx, column, values), **parameters)


@cache
def _narrowed(
    query: sa.Select[Any] | sa.Update, column: sa.ColumnElement[Any], on_sqlite: bool
) -> sa.Executable:
    return query.where(_among(column, on_sqlite, "wanted", None))


def _as_parameter(tx: Transaction, column: sa.ColumnElement[Any], values: Iterable[Any]) -> object:
    if tx.on_sqlite:
        return json.dumps(list(values))
    if type(column.type) is sa.Integer:  # PostgreSQL refuses a number that is too large for it
        return [value for value in values if -(2**31) <= value < 2**31]
    return list(values)


def _among(
    column: sa.ColumnElement[Any], on_sqlite: bool, name: str | None, value: object
) -> sa.ColumnElement[bool]:
    if on_sqlite:
        listed = sa.func.json_each(sa.bindparam(name, value, sa.Text)).table_valued("value")
        return column.in_(sa.select(listed.c.value))
    # PostgreSQL hashes only an array of the column's own type, and searches any other for each row.
    return column == sa.any_(sa.bindparam(name, value, sa.ARRAY(column.type)))


def insert(tx: Transaction, table: sa.Table) -> "sqlite.Insert | postgresql.Insert":
    """Return the database's own kind of INSERT, which can say what to do on a conflict."""
    if tx.on_sqlite:
        return sqlite.insert(table)
    from sqlalchemy.dialects import postgresql  # slow to import

    return postgresql.insert(table)


def execute_many(tx: Transaction, sql: str, rows: Iterable[Sequence[Any]]) -> None:
    """Run SQL text that holds `VALUES (?, ?)` for all these rows. It is for the hot paths.

    Nothing is converted, so times and JSON need `tx.execute`. SQLite gets many rows in each
    statement, which takes a third less time, and lets other threads run meanwhile.
    """
    if not tx.on_sqlite:
        if listed := list(map(tuple, rows)):
            tx.connection.exec_driver_sql(sql.replace("?", "%s"), listed)
        return
    before, row, after = re.split(r"(?<=VALUES )(\(.*?\))", sql)
    driver: Any = tx.connection.connection.driver_connection
    values, start = list(chain.from_iterable(rows)), 0
    for count in ROWS_PER_STATEMENT:
        step = count * row.count("?")
        if starts := range(start, len(values) - step + 1, step):
            pages = (values[at : at + step] for at in starts)
            driver.executemany(before + ",".join([row] * count) + after, pages)
            start += len(starts) * step
