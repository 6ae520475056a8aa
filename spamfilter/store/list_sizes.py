"""How many messages stand in each list. Triggers keep the numbers, so no page counts the mail."""

import sqlalchemy as sa

from spamfilter.store.database import ACCOUNT, Transaction
from spamfilter.store.schema import accounts, list_sizes, messages, standing
from spamfilter.terms import Verdict

SIZES = sa.select(list_sizes.c.standing, list_sizes.c.messages).where(
    list_sizes.c.account_id == ACCOUNT
)
COUNTED = sa.select(messages.c.account_id, standing, sa.func.count()).group_by(
    messages.c.account_id, standing
)


def of(tx: Transaction) -> dict[str, int]:
    """Return the number of messages whose label, or else verdict, is each of the verdicts."""
    found = {row.standing: row.messages for row in tx.run(SIZES)}
    return {verdict.value: found.get(verdict, 0) for verdict in Verdict}


def are_right(connection: sa.Connection) -> bool:
    """Return whether every account's numbers are those that counting its mail gives."""
    kept = connection.execute(sa.select(list_sizes).where(list_sizes.c.messages != 0))
    return set(kept) == set(connection.execute(COUNTED))


def recount(connection: sa.Connection) -> None:
    """Count every account's mail afresh."""
    connection.execute(list_sizes.delete())
    has_account = messages.c.account_id.in_(sa.select(accounts.c.id))
    connection.execute(
        list_sizes.insert().from_select(list_sizes.c.keys(), COUNTED.where(has_account))
    )
