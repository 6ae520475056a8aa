"""Rows for tests that must cover every table, also those that are added later."""

import sqlalchemy as sa

from spamfilter.store.schema import Moment, accounts, messages
from spamfilter.store.search import message_words
from spamfilter.store.whole_schema import metadata
from spamfilter.terms import now
from spamfilter.web.views import jobs


def fill_empty_tables(account, *, site=False):
    """Give the account a made-up row in each table where it has none; with `site`, the site too."""
    samples = {sa.Integer: account.id, sa.Text: f"é{account.name}", sa.Boolean: False}
    samples |= {sa.Double: 0.1, Moment: now(), sa.JSON: {"é": [1]}, sa.LargeBinary: b"\0\xff"}

    def own(tx, query, table):
        return tx.rows(query.where(tx.owns(table)) if "account_id" in table.c else query)

    def value(tx, column):
        for parent in (key.column for key in column.foreign_keys):
            first = own(tx, sa.select(sa.func.min(parent)), parent.table)[0][0]
            return account.id if parent.table is accounts else first
        if column.name == "kind":
            return "allow"
        return next(sample for kind, sample in samples.items() if isinstance(column.type, kind))

    with account.write() as tx:
        for table in metadata.sorted_tables:
            if (site or "account_id" in table.c) and not own(tx, table.select().limit(1), table):
                given = (c for c in table.c if c is not table.autoincrement_column)
                tx.execute(table.insert(), {column.key: value(tx, column) for column in given})


def all_that_is_owned(app, account):
    with account.read() as tx:
        its_ids = sa.select(messages.c.id).where(tx.owns(messages))
        owned = [
            accounts.select().where(accounts.c.id == account.id),
            message_words.select().where(message_words.c.rowid.in_(its_ids)),
            *(
                t.select().where(tx.owns(t))
                for t in metadata.tables.values()
                if "account_id" in t.c
            ),
        ]
        rows = [sorted(map(repr, map(tuple, tx.rows(query)))) for query in owned]  # in any order
        return rows, jobs.of(app).status(account)
