"""Giving addresses to accounts. `delivery/service.py` finds a recipient's account by them."""

from spamfilter.app import staleness
from spamfilter.app.accounts.accounts import Account, Store
from spamfilter.errors import NotFoundError, SpamFilterError
from spamfilter.mail.recipients import canonical_recipient, is_address
from spamfilter.store import accounts, addresses
from spamfilter.store.locks import lock


def add_address(account: Account, written: str) -> str:
    """Give the account an address, which others may have too, and return it as it is kept."""
    address = canonical_recipient(written)
    if not is_address(address):
        raise SpamFilterError(
            f"{written[:100]!r} is not an address. Write one in full, such as alice@example.org."
        )
    # Accounts are made under this lock too, so that no name and address come to clash.
    with lock(account.database, "migration"), account.write() as tx:
        for name in accounts.ids_by_name(tx.connection):
            if name != account.name and name.casefold() == address.casefold():
                raise SpamFilterError(
                    f"{address} is the name of another account, which gets its mail. "
                    "Remove that account first, with `spamfilter account remove`."
                )
        if account.name not in addresses.holders(tx.connection, address):
            addresses.add(tx, address)
            staleness.mark(tx)  # unverified mail from it loses any allow rule
    return address


def remove_address(account: Account, written: str) -> str:
    """Take the address from the account, and return the address as it was kept."""
    address = canonical_recipient(written)
    with account.write() as tx:
        if not (is_address(address) and addresses.remove(tx, address)):
            raise NotFoundError(
                f"The account {account.name!r} has no address {written[:100]!r}. "
                "See `spamfilter account address list`."
            )
        staleness.mark(tx)
    return address


def holders_of(store: Store, address: str) -> list[Account]:
    """Return the accounts that were given an address, as it is kept."""
    with store.database.transaction() as connection:
        names = addresses.holders(connection, address)
    return [account for account in store.accounts() if account.name in names]


def all_addresses(store: Store) -> dict[str, list[str]]:
    """Return the addresses of each account that has any, in the order of their names."""
    with store.database.transaction() as connection:
        return addresses.by_account(connection)
