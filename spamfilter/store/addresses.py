"""The addresses whose mail belongs to each account."""

import sqlalchemy as sa

from spamfilter.store.database import Transaction
from spamfilter.store.schema import accounts, addresses

_WITH_NAMES = sa.select(addresses.c.address, accounts.c.name).join(accounts)


def holders(connection: sa.Connection, address: str) -> list[str]:
    """Return the names of the accounts that have the address, in order."""
    query = _WITH_NAMES.where(addresses.c.address == address).order_by(accounts.c.name)
    return [row.name for row in connection.execute(query)]


def by_account(connection: sa.Connection) -> dict[str, list[str]]:
    """Return the addresses of each account that has any, in the order of their names."""
    found: dict[str, list[str]] = {}
    for row in connection.execute(_WITH_NAMES.order_by(accounts.c.name, addresses.c.address)):
        found.setdefault(row.name, []).append(row.address)
    return found


def add(tx: Transaction, address: str) -> None:
    """Give the account an address that it does not have."""
    tx.execute(addresses.insert().values(address=address, account_id=tx.account_id))


def remove(tx: Transaction, address: str) -> bool:
    """Take an address from the account, and return whether it had it."""
    its_own = sa.and_(tx.owns(addresses), addresses.c.address == address)
    return tx.execute(addresses.delete().where(its_own)).rowcount > 0
