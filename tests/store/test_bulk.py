import pytest
import sqlalchemy as sa

from spamfilter.store import migrate
from spamfilter.store.bulk import among, execute_many, rows_among
from spamfilter.store.database import Database, Transaction

fruit = sa.Table(
    "fruit",
    sa.MetaData(),
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("price", sa.Integer),
)
ADD = "INSERT INTO fruit (name, price) VALUES (?, ?) ON CONFLICT (name) DO NOTHING"


@pytest.fixture
def tx(database_url):
    database = Database(database_url, lock_timeout=1)
    migrate.ensure_current(database)
    with database.transaction(write=True) as connection:
        fruit.create(connection)
        yield Transaction(connection, account_id=1)
    database.close()


@pytest.mark.parametrize("count", [0, 1, 20, 499, 500, 1043])
def test_every_row_is_written_however_many_there_are(tx, count):
    rows = [(f"fig ({number}?)", number) for number in range(count)]
    execute_many(tx, ADD, iter(rows))

    assert tx.rows(fruit.select().order_by("price")) == rows


def test_a_number_too_large_for_the_column_is_among_no_rows(tx):
    largest = 2**31 - 1
    execute_many(tx, ADD, [("fig", 1), ("plum", largest)])
    names, wanted = sa.select(fruit.c.name), [largest, largest + 1, 2**32 + 1, -(2**40)]

    assert tx.rows(names.where(among(tx, fruit.c.price, wanted))) == [("plum",)]
    assert rows_among(tx, names, fruit.c.price, wanted) == [("plum",)]


@pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)
def test_postgresql_plans_each_query_with_its_own_array_of_the_columns_type(tx):
    """It hashes the array only then. Otherwise the time is the rows times the values."""
    execute_many(tx, ADD, [("fig", 1), ("plum", 2)])
    query = sa.select(fruit.c.name).where(among(tx, fruit.c.price, range(2, 100)))
    for _ in range(20):
        assert tx.rows(query) == [("plum",)]

    prepared = tx.connection.scalars(sa.text("SELECT statement FROM pg_prepared_statements"))
    assert [statement.split()[0] for statement in prepared] == ["INSERT"]
    assert str(query.compile(tx.connection)).endswith("::INTEGER[])")
