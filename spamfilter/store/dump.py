"""Every row of a store, out and in again, in a form that suits either database.

Values are numbers, text, bytes or None; times and JSON travel as text. Loading knows nothing of
today's schema, so it also serves a store at an older revision.
"""

from collections.abc import Generator, Mapping, Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa

from spamfilter.store.deliveries.schema import delivery_counts, delivery_records
from spamfilter.store.schema import (
    accounts,
    list_sizes,
    password_links,
    sessions,
    site_values,
)
from spamfilter.store.whole_schema import metadata

PAGE_ROWS, PAGE_BYTES = 20_000, 4_000_000
# A row of these tables may take megabytes, so the driver must not fetch many ahead.
WIDE_TABLES = {
    "contents": 8,
    "night_terms": 8,
    "vectors": 200,
    "training_records": 200,
}
# These tables have rows even if nobody has ever used the store.
UNUSED_ACCOUNT_TABLES = (
    "accounts",
    "models",
    "model_blocks",
    "runs",
    "pending_work",
    "trusted_servers",
    "site_values",
    "delivery_counts",
    "delivery_records",  # A server goes on recording in a store that waits for its restore.
)

sqlite_sequence = sa.table("sqlite_sequence", sa.column("name"), sa.column("seq"))


class RowBatch(NamedTuple):
    """A page of one table's rows."""

    table: str
    columns: list[str]
    rows: Sequence[Sequence[Any]]


def tables() -> list[sa.Table]:
    """Return the tables to copy, each after those that it refers to.

    Sessions and password links are left out, or a restore would bring back those that have ended.
    So are the lists' sizes and the search index, which a restore makes anew.
    """
    left_out = sessions, password_links, list_sizes
    return [table for table in metadata.sorted_tables if table not in left_out]


def pages(
    connection: sa.Connection, of: Sequence[sa.TableClause] = (), *where: sa.TextClause
) -> Generator[RowBatch, None, None]:
    """Yield every row of the store, or of these tables, in pages of bounded size."""
    for table in of or tables():
        columns = [column.name for column in table.c]
        query = sa.select(*(_portable(connection, column) for column in table.c)).where(*where)
        ahead = {"yield_per": WIDE_TABLES.get(table.name, 2000)}
        rows, size = [], 0
        with connection.execute(query, execution_options=ahead) as result:
            for row in result:
                rows.append(tuple(row))
                size += sum([len(value) for value in row if isinstance(value, (str, bytes))])
                if len(rows) >= PAGE_ROWS or size >= PAGE_BYTES:
                    yield RowBatch(table.name, columns, rows)
                    rows, size = [], 0
        if rows:
            yield RowBatch(table.name, columns, rows)


def _portable(connection: sa.Connection, column: sa.ColumnClause[Any]) -> sa.ColumnElement[Any]:
    kind = column.type.impl if isinstance(column.type, sa.TypeDecorator) else column.type
    if isinstance(kind, sa.DateTime) and connection.dialect.name != "sqlite":
        return sa.func.to_char(column, "YYYY-MM-DD HH24:MI:SS.US", type_=sa.Text)
    return sa.cast(column, sa.Text) if isinstance(kind, (sa.DateTime, sa.JSON)) else column


def load(connection: sa.Connection, page: RowBatch, *, frozen: bool = False) -> None:
    """Insert a page of rows. PostgreSQL can freeze them if the transaction emptied their table."""
    if connection.dialect.name == "sqlite":
        insert = sa.table(page.table, *map(sa.column, page.columns)).insert()
        connection.exec_driver_sql(insert.compile(connection).string, list(page.rows))
        return
    import psycopg

    quote = connection.dialect.identifier_preparer.quote_identifier
    target = f"{quote(page.table)} ({', '.join(map(quote, page.columns))})"
    statement = f"COPY {target} FROM STDIN (FREEZE {frozen})"
    driver: Any = connection.connection.driver_connection
    try:
        with driver.cursor() as cursor, cursor.copy(statement) as copy:
            for row in page.rows:
                copy.write_row(row)
    except psycopg.Error as error:  # SQLAlchemy does not see COPY
        raise sa.exc.DBAPIError(None, None, error) from None


def last_ids(connection: sa.Connection) -> dict[str, int]:
    """Return the highest id that each table ever gave, which a deleted row may have had."""
    if connection.dialect.name == "sqlite":
        return {row.name: row.seq for row in connection.execute(sqlite_sequence.select())}
    return {
        name: connection.scalar(sa.func.pg_sequence_last_value(sequence)) or 0
        for name, sequence in _sequences(connection).items()
    }


def continue_after(connection: sa.Connection, ids: Mapping[str, int]) -> None:
    """Make sure that none of these ids, nor any loaded one, is given again."""
    current = last_ids(connection)
    if connection.dialect.name == "sqlite":  # SQLite has noted the loaded ids by itself.
        connection.execute(sqlite_sequence.delete())
        for name in {*ids, *current}:
            last = max(ids.get(name, 0), current.get(name, 0))
            connection.execute(sqlite_sequence.insert().values(name=name, seq=last))
        return
    for name, sequence in _sequences(connection).items():
        loaded = connection.scalar(sa.select(sa.func.max(metadata.tables[name].c.id))) or 0
        if last := max(ids.get(name, 0), current[name], loaded):
            connection.execute(sa.select(sa.func.setval(sequence, last)))


def _sequences(connection: sa.Connection) -> dict[str, str]:
    names = [table.name for table in metadata.sorted_tables if "id" in table.c]
    found = (connection.scalar(sa.func.pg_get_serial_sequence(name, "id")) for name in names)
    return {name: sequence for name, sequence in zip(names, found, strict=True) if sequence}


def analyze(connection: sa.Connection) -> None:
    """Have PostgreSQL count the rows, without which it plans queries as for empty tables."""
    if connection.dialect.name != "sqlite":
        connection.exec_driver_sql(f"ANALYZE {', '.join([*metadata.tables, 'message_words'])}")


def is_unused(connection: sa.Connection, default_account: str) -> bool:
    """Return whether the store holds at most a default account that nobody has touched."""
    for row in connection.execute(sa.select(accounts)).all():
        if row.name != default_account or row.password_hash or row.settings:
            return False
    others = (table for table in tables() if table.name not in UNUSED_ACCOUNT_TABLES)
    return not any(connection.scalar(sa.select(sa.exists().select_from(t))) for t in others)


def clear_if_unused(connection: sa.Connection, default_account: str) -> bool:
    """Empty the store if it is unused, and return whether it was."""
    if connection.dialect.name != "sqlite":  # On SQLite, writing already shuts out other writers.
        connection.exec_driver_sql("LOCK TABLE accounts IN EXCLUSIVE MODE")
    if unused := is_unused(connection, default_account):
        for table in (accounts, site_values, delivery_counts, delivery_records):
            connection.execute(table.delete())
    return unused
