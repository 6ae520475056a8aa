"""The store as a mail server uses it: whose account a message meets, and what may be stored."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import NamedTuple

from spamfilter.app.accounts.accounts import ACCOUNT_NAME, DEFAULT_ACCOUNT, Account, Store
from spamfilter.errors import NotFoundError, SpamFilterError, StoreError
from spamfilter.mail.recipients import canonical_domain, canonical_recipient, is_address
from spamfilter.store import addresses
from spamfilter.terms import NOBODY

log = logging.getLogger(__name__)

# Where a mail server accepts every address, senders decide how many recipients there are.
MAX_ACCOUNTS_BY_DELIVERY = 5_000


class UnknownUserError(NotFoundError):
    """The user has no account, and no other account may stand in."""


class Recipient(NamedTuple):
    """The user or address that a mail server names, and what to do if it has no account."""

    user: str | None
    fallback: str | None = None  # the account that the operator chose; else the default one
    strict: bool = False  # a user who is named must have an account


class Destination(NamedTuple):
    """The account that a recipient's mail meets."""

    account: Account
    is_fallback: bool = False  # it only stands in, for a recipient who has no account


def destination_of(store: Store, recipient: Recipient, *, to_store: bool = False) -> Destination:
    """Return the recipient's own account, or else the fallback.

    The fallback scores anybody's mail. It stores and learns it only if the operator chose it or it
    is the only account, since otherwise a stranger's mail would land in its owner's inbox. With the
    site model on, that is the fallback, unless the operator chose one.
    """
    accounts, user = store.accounts(), recipient.user
    if user and (account := _own(store, accounts, user) or _made(store, accounts, user)):
        return Destination(account)
    unknown = f"The user {user[:100]!r} has no account." if user else "The request names no user."
    if user and recipient.strict:
        raise UnknownUserError(unknown)
    is_shared = not recipient.fallback and len(accounts) > 1
    if to_store and is_shared:
        raise UnknownUserError(
            f"{unknown} With several accounts, such mail is only scored. "
            "Add the user's account or address, or start the server with --account."
        )
    name = recipient.fallback or DEFAULT_ACCOUNT
    account = _named(accounts, name)
    is_owner = account is not None and _is_owner(store, accounts, recipient)
    if store.config.site_model and not (
        is_owner or to_store or recipient.fallback or recipient.strict
    ):
        return Destination(Account(store.database, NOBODY, ""), is_fallback=True)
    if not account:
        raise NotFoundError(f"There is no account {name!r}. See `spamfilter account list`.")
    if user and is_shared:
        _warn_once(f"{unknown} The fallback scores their mail. See `spamfilter account address`.")
    return Destination(account, is_fallback=not is_owner)


def _is_owner(store: Store, accounts: list[Account], recipient: Recipient) -> bool:
    """Return whether a recipient who has no account is the fallback's owner, by another name.

    | Recipient    | Is the owner if                                                          |
    |--------------|--------------------------------------------------------------------------|
    | not named    | there is one account, or the operator chose the fallback                 |
    | a Unix login | there is one account                                                     |
    | an address   | there is one account, no address is known to be its, and no site model   |
    """
    if not recipient.user:
        return len(accounts) == 1 or bool(recipient.fallback)
    if len(accounts) != 1:
        return False
    if "@" not in recipient.user:
        return True
    if store.config.site_model or "@" in accounts[0].name:
        return False
    with store.database.transaction() as connection:
        return not addresses.account_names(connection)


def _own(store: Store, accounts: list[Account], user: str) -> Account | None:
    """Return the account that has the user as its name or as one of its addresses.

    No domain is ever dropped or guessed, as alice@a and alice@b may be different people.
    """
    if account := _named(accounts, user):
        return account
    canonical = canonical_recipient(user)
    if is_address(canonical):
        with store.database.transaction() as connection:
            if name := addresses.account_name(connection, canonical):
                return _named(accounts, name)
    return _named(accounts, canonical) if canonical != user.lower() else None


def _named(accounts: list[Account], name: str) -> Account | None:
    """Return the account of exactly that name, or the only one that differs in letter case."""
    alike = [account for account in accounts if account.name.casefold() == name.casefold()]
    return alike[0] if len(alike) == 1 else next((a for a in alike if a.name == name), None)


def _made(store: Store, accounts: list[Account], user: str) -> Account | None:
    """Make an account that is named after the user's address, if its domain is listed for that."""
    address = canonical_recipient(user)
    is_listed = address.partition("@")[2] in map(canonical_domain, store.config.account_domains)
    if not (is_listed and ACCOUNT_NAME.fullmatch(address)):
        return None
    if len(accounts) >= MAX_ACCOUNTS_BY_DELIVERY:
        _warn_once(
            f"Delivery makes no accounts beyond {MAX_ACCOUNTS_BY_DELIVERY:,}. "
            "Remove unused ones, or add new ones with `spamfilter account add`."
        )
        return None
    try:
        return store.add_account(address)
    except StoreError:
        raise
    except SpamFilterError:  # another process was first
        return _own(store, store.accounts(), user)


@lru_cache(maxsize=1000)
def _warn_once(text: str) -> None:
    log.warning("%s", text)


class FilterService:
    """The configured store, opened when first needed. Threads may share it."""

    def __init__(self) -> None:
        self._store: Store | None = None
        self._lock = threading.Lock()

    @contextmanager
    def destination(self, recipient: Recipient, *, to_store: bool = False) -> Iterator[Destination]:
        """Use the recipient's account, or the fallback."""
        with self.store() as store:
            yield destination_of(store, recipient, to_store=to_store)

    @contextmanager
    def store(self) -> Iterator[Store]:
        """Use the store."""
        with self._lock:
            store = self._store = self._store or Store.open(migrate=False)
        try:
            yield store
        except StoreError:
            self.close()  # the next request opens it afresh, and so finds a restored one
            raise

    def close(self) -> None:
        """Close the store, until it is next needed."""
        with self._lock:
            if self._store:
                self._store.close()
            self._store = None
