"""Removing an account, so that nothing of it stays in the store."""

from spamfilter.app.accounts import Account
from spamfilter.errors import StoreError
from spamfilter.store import removal, upkeep


def remove_account(account: Account) -> None:
    """Takes time with the store's size."""
    with account.job():
        with account.write() as tx:
            removal.remove_account(tx)
        try:
            upkeep.scrub(account.database)
        except StoreError as error:
            raise StoreError(
                "The account is removed, but traces of it remain in the store's files, which are "
                "in use or short of disk space. Once that is put right, add the account and "
                "remove it again."
            ) from error
