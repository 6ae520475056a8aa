"""Many rows or many values in one statement, the quick way for each database."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

import sqlalchemy as sa

from spamfilter.store.database import Transaction


def among(
    tx: Transaction, column: sa.ColumnElement[Any], values: Iterable[int] | Iterable[str]
) -> sa.ColumnElement[bool]:
    """`column IN values`, as one parameter however many there are."""
    if tx.on_sqlite:
        listed = sa.func.json_each(json.dumps(list(values))).table_valued("value")
        return column.in_(sa.select(listed.c.value))
    kind = sa.Text if isinstance(column.type, sa.Text) else sa.BigInteger
    return column == sa.any_(sa.literal(list(values), sa.ARRAY(kind)))


def execute_many(tx: Transaction, sql: str, rows: Iterable[tuple[Any, ...]]) -> None:
    """Run `sql`, with ? for parameters, for each row, without SQLAlchemy's per-row work."""
    if tx.on_sqlite:
        driver: Any = tx.connection.connection.driver_connection
        driver.executemany(sql, rows)
    elif listed := list(rows):
        tx.connection.exec_driver_sql(sql.replace("?", "%s"), listed)


def fetch(tx: Transaction, sql: str, parameters: tuple[Any, ...]) -> Sequence[Any]:
    """The rows of a query in the driver's own notation, as the driver's own tuples."""
    with tx.connection.exec_driver_sql(sql, parameters) as result:
        return result.cursor.fetchall()
