from datetime import timedelta

from spamfilter.app.learning.labels import label_messages
from spamfilter.app.messages.add import add_mail
from spamfilter.importers import Mail
from spamfilter.store import schema
from tests.support.made_up import message


def newsletter(number, extra=""):
    """Good mail in spam's words, with some of its own."""
    own = " ".join(f"choir{n} rehearsal{n}" for n in range(12))
    return message("spam", 500 + number, f"{own} {extra}")


def store_unlabelled(account, *raws):
    return add_mail(account, [Mail("new", raw, None) for raw in raws]).ids


def teach_newsletters(account):
    ids = store_unlabelled(account, *(newsletter(number) for number in range(1, 9)))
    return label_messages(account, ids, "ham")


def age(account, **span):
    """Move the account's whole past back in time."""
    columns = schema.runs.c.started_at, schema.messages.c.stored_at, schema.accounts.c.created_at
    with account.write() as tx:
        for column in columns:
            table = column.table
            mine = table.c.get("account_id", table.c.id) == account.id
            for row in tx.rows(table.select().where(mine)):
                earlier = {column.name: getattr(row, column.name) - timedelta(**span)}
                tx.execute(table.update().where(table.c.id == row.id).values(earlier))
