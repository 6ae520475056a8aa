"""Giving addresses to accounts. `delivery/service.py` finds a recipient's account by them."""

from spamfilter.app import staleness
from spamfilter.app.accounts.accounts import Account, Store
from spamfilter.errors import NotFoundError, SpamFilterError
from spamfilter.mail.recipients import canonical_recipient, is_address
from spamfilter.store import accounts, addresses
from spamfilter.store.locks import lock


def add_address(account: Account, written: str) -> str:
    """Make mail for the address belong to the account, and return the address as it is kept."""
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
        holder = addresses.account_name(tx.connection, address)
        if holder is None:
            addresses.add(tx, address)
            staleness.mark(tx)  # unverified mail from it loses any allow rule
        elif holder != account.name:
            raise SpamFilterError(
                f"{address} belongs to the account {holder!r}. "
                "Take it from there first, with `spamfilter account address remove`."
            )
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


def all_addresses(store: Store) -> dict[str, str]:
    """Return the name of each address's account, in the order of those names."""
    with store.database.transaction() as connection:
        return addresses.account_names(connection)
