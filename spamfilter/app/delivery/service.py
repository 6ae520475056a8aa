"""The store as a mail server uses it: whose account a message meets, and what may be stored."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from spamfilter.app.accounts import DEFAULT_ACCOUNT, Account, Store
from spamfilter.errors import NotFoundError, StoreError


class UnknownUserError(NotFoundError):
    """The user has no account, and no other account may stand in."""


class Recipient(NamedTuple):
    """The user whom a mail server names, and what to do if they have no account."""

    user: str | None
    fallback: str | None = None  # the account that the operator chose; else the default one
    strict: bool = False  # a user who is named must have an account


def account_for(store: Store, recipient: Recipient, *, to_store: bool = False) -> Account:
    """Return the user's account, or else the fallback. Delivery never makes an account.

    The fallback scores anybody's mail. It stores and learns it only if the operator chose it or it
    is the only account, since otherwise a stranger's mail would land in its owner's inbox.
    """
    accounts, user = store.accounts(), recipient.user
    if user and (account := _named(accounts, user)):
        return account
    unknown = f"The user {user[:100]!r} has no account." if user else "The request names no user."
    if user and recipient.strict:
        raise UnknownUserError(unknown)
    if to_store and not recipient.fallback and len(accounts) > 1:
        raise UnknownUserError(
            f"{unknown} With several accounts, such mail is only scored. "
            "Add the user's account, or start the server with --account."
        )
    name = recipient.fallback or DEFAULT_ACCOUNT
    if account := _named(accounts, name):
        return account
    raise NotFoundError(f"There is no account {name!r}. See `spamfilter account list`.")


def _named(accounts: list[Account], name: str) -> Account | None:
    """Return the account of exactly that name, or the only one that differs in letter case."""
    alike = [account for account in accounts if account.name.casefold() == name.casefold()]
    return alike[0] if len(alike) == 1 else next((a for a in alike if a.name == name), None)


class FilterService:
    """The configured store, opened when first needed. Threads may share it."""

    def __init__(self) -> None:
        self._store: Store | None = None
        self._lock = threading.Lock()

    @contextmanager
    def account(self, recipient: Recipient, *, to_store: bool = False) -> Iterator[Account]:
        """Use the recipient's account."""
        with self._lock:
            store = self._store = self._store or Store.open(migrate=False)
        try:
            yield account_for(store, recipient, to_store=to_store)
        except StoreError:
            self.close()  # the next request opens it afresh, and so finds a restored one
            raise

    def close(self) -> None:
        """Close the store, until it is next needed."""
        with self._lock:
            if self._store:
                self._store.close()
            self._store = None
