"""The addresses whose mail belongs to each account."""

import sqlalchemy as sa

from spamfilter.store.database import Transaction
from spamfilter.store.schema import accounts, addresses

_WITH_NAMES = sa.select(addresses.c.address, accounts.c.name).join(accounts)


def account_name(connection: sa.Connection, address: str) -> str | None:
    """Return the name of the account that has the address, if one has."""
    row = connection.execute(_WITH_NAMES.where(addresses.c.address == address)).first()
    return row.name if row else None


def account_names(connection: sa.Connection) -> dict[str, str]:
    """Return the name of each address's account, in the order of those names."""
    rows = connection.execute(_WITH_NAMES.order_by(accounts.c.name, addresses.c.address))
    return {row.address: row.name for row in rows}


def add(tx: Transaction, address: str) -> None:
    """Give the account an address that no account has."""
    tx.execute(addresses.insert().values(address=address, account_id=tx.account_id))


def remove(tx: Transaction, address: str) -> bool:
    """Take an address from the account, and return whether it had it."""
    its_own = sa.and_(tx.owns(addresses), addresses.c.address == address)
    return tx.execute(addresses.delete().where(its_own)).rowcount > 0
