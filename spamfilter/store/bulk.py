"""Statements over many rows or many values, the quick way for each database."""

import json
from collections.abc import Iterable, Sequence
from functools import cache
from operator import itemgetter
from typing import TYPE_CHECKING, Any

import sqlalchemy as sa
from sqlalchemy.dialects import sqlite

from spamfilter.store.database import Transaction

if TYPE_CHECKING:
    from sqlalchemy.dialects import postgresql

# Compiling a statement afresh takes as long as SQLAlchemy's work for this many rows.
MIN_ROWS_TO_COMPILE = 50
ROWS_PER_STATEMENT = 500, 20, 1  # only a few sizes, as SQLite compiles each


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


def execute_rows(
    tx: Transaction,
    statement: sa.Insert | sa.Update,
    names: Sequence[str],
    rows: Iterable[tuple[Any, ...]],
) -> None:
    """Run an INSERT or UPDATE once for each row, without SQLAlchemy's work per row.

    `names` says what a row holds: each is a column to set, or a `bindparam` that is not named
    like a column. Values that all rows share go in the statement. Nothing is converted and no
    default is filled in, so times and JSON need `tx.execute`.
    """
    rows = list(rows)
    if not tx.on_sqlite or len(rows) < MIN_ROWS_TO_COMPILE:
        if parameters := [dict(zip(names, row, strict=True)) for row in rows]:
            tx.execute(statement, parameters)
        return
    compiled: Any = statement.compile(tx.connection, column_keys=list(names))
    shared = {name: value for name, value in compiled.params.items() if name not in names}
    shared_values = tuple(shared.values())
    order = [[*names, *shared].index(name) for name in compiled.positiontup]
    # With one index, itemgetter would return a bare value.
    reorder: Any = itemgetter(*order) if len(order) > 1 else tuple
    execute_many(tx, compiled.string, (reorder(row + shared_values) for row in rows))


def execute_many(tx: Transaction, sql: str, rows: Iterable[Sequence[Any]]) -> None:
    """Run SQL text, with ? for parameters, once for each row. It is for the hot paths."""
    if tx.on_sqlite:
        driver: Any = tx.connection.connection.driver_connection
        driver.executemany(sql, rows)
    elif listed := list(map(tuple, rows)):
        tx.connection.exec_driver_sql(sql.replace("?", "%s"), listed)


def execute_values(tx: Transaction, sql: str, row: str, columns: Sequence[list[Any]]) -> None:
    """Run SQLite's SQL text with rows in place of its {}, as in `VALUES (?, ?), (?, ?)`.

    That takes a third less time than a statement for each row, and other threads run meanwhile.
    """
    width = len(columns)
    values: list[Any] = [None] * (width * len(columns[0]))
    for place, column in enumerate(columns):
        values[place::width] = column
    start = 0
    for rows in ROWS_PER_STATEMENT:
        step = width * rows
        starts = range(start, len(values) - step + 1, step)
        if starts:
            pages = (values[at : at + step] for at in starts)
            execute_many(tx, sql.format(",".join([row] * rows)), pages)
        start += len(starts) * step


def fetch(tx: Transaction, sql: str, parameters: tuple[Any, ...]) -> Sequence[Any]:
    """Return the rows of SQL text, with ? for parameters, as the driver's own tuples."""
    if tx.on_sqlite:
        driver: Any = tx.connection.connection.driver_connection
        rows: list[Any] = driver.execute(sql, parameters).fetchall()
        return rows
    with tx.connection.exec_driver_sql(sql.replace("?", "%s"), parameters) as result:
        return result.cursor.fetchall()
