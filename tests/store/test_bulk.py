import pytest
import sqlalchemy as sa

from spamfilter.store.bulk import execute_rows, insert
from spamfilter.store.database import Database, Transaction

fruit = sa.Table(
    "fruit",
    sa.MetaData(),
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("shop", sa.Text),
    sa.Column("price", sa.Integer),
)


@pytest.fixture
def tx(database_url):
    database = Database(database_url, lock_timeout=1)
    with database.transaction(write=True) as connection:
        fruit.create(connection)
        yield Transaction(connection, account_id=1)
    database.close()


def test_rows_in_any_column_order_are_joined_with_the_shared_values(tx):
    add = insert(tx, fruit).values(shop="corner").on_conflict_do_nothing()
    execute_rows(tx, add, ("price", "name"), [(1, "fig"), (2, "plum"), (3, "fig")])
    execute_rows(tx, add, ("price", "name"), [])
    change = fruit.update().where(fruit.c.name == sa.bindparam("which"), fruit.c.shop == "corner")
    execute_rows(tx, change, ("which", "price"), [("plum", 5)])
    execute_rows(tx, fruit.insert(), ("name",), [("quince",)])

    assert tx.rows(fruit.select().order_by("name")) == [
        ("fig", "corner", 1),
        ("plum", "corner", 5),
        ("quince", None, None),
    ]
