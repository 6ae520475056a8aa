"""The store as a mail server uses it: whose account a message meets, and what may be stored."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import NamedTuple

from spamfilter.app.accounts.accounts import ACCOUNT_NAME, DEFAULT_ACCOUNT, Account, Store, named
from spamfilter.app.delivery.clients import Client
from spamfilter.errors import NotFoundError, SpamFilterError, StoreError
from spamfilter.mail.recipients import canonical_domain, canonical_recipient, is_address
from spamfilter.store import addresses
from spamfilter.store.locks import lock
from spamfilter.terms import NOBODY

log = logging.getLogger(__name__)

# Where a mail server accepts every address, senders decide how many recipients there are.
MAX_ACCOUNTS_BY_DELIVERY = 5_000


class UnknownUserError(NotFoundError):
    """The user has no account, and no other account may stand in."""


class NotAllowedError(SpamFilterError):
    """The client is no mail server, and names an account that is not its own."""


class Recipient(NamedTuple):
    """The user or address that a client names, and what to do if it has no account."""

    user: str | None
    fallback: str | None = None  # the account that the operator chose; else the default one
    strict: bool = False  # a user who is named must have an account
    client: Client | None = None  # None where it needs no check


class Destination(NamedTuple):
    """An account that a recipient's mail meets."""

    account: Account
    is_fallback: bool = False  # it only stands in, for a recipient who has no account
    is_private: bool = False  # it is a colleague's, so no header may show its figures


def destinations_of(
    store: Store,
    recipient: Recipient,
    *,
    to_store: bool = False,
    accounts: list[Account] | None = None,
) -> list[Destination]:
    """Return the recipient's own accounts, of which a shared address has several, or the fallback.

    For many recipients, pass the same list of the store's `accounts`, which gains any new one.
    """
    accounts, user = store.accounts() if accounts is None else accounts, recipient.user
    if to_store and len(accounts) < 2:
        # During a restore the store looks unused, and anybody's mail would go to one account.
        with lock(store.database, "restore"):
            accounts = store.accounts()
    own = _own(store, accounts, user) if user else []
    _check_client(store, accounts, recipient, own)
    if user and (own := own or _made(store, accounts, user)):
        return list(map(Destination, own))
    return [_fallback(store, accounts, recipient, to_store)]


def _check_client(
    store: Store, accounts: list[Account], recipient: Recipient, own: list[Account]
) -> None:
    """Keep a Unix user to the account of their own name, where there are or will be several.

    One who has none may use a fallback that is meant for everybody.
    """
    client, config = recipient.client, store.config
    if not client or (len(accounts) < 2 and not config.account_domains):
        return
    if client.is_trusted(config):
        return
    if login := client.login:
        may_borrow = recipient.user == login and (recipient.fallback or config.site_model)
        if own == [named(accounts, login)] or (not own and may_borrow):
            return
    who = f"The Unix user {login!r}" if login else f"The client {client.address or 'here'}"
    raise NotAllowedError(
        f"{who} may not ask for other people. If it is your mail server, add it to "
        "trusted_clients in config.toml."
    )


def _fallback(
    store: Store, accounts: list[Account], recipient: Recipient, to_store: bool
) -> Destination:
    """Return the account that stands in for a recipient who has none.

    It scores anybody's mail. It stores and learns it only if the operator chose it or it is the
    only account, since otherwise a stranger's mail would land in its owner's inbox. With the site
    model on, that is the fallback, unless the operator chose one.
    """
    user, chosen = recipient.user, recipient.fallback
    unknown = f"The user {user[:100]!r} has no account." if user else "The request names no user."
    if user and recipient.strict:
        raise UnknownUserError(unknown)
    account = named(accounts, chosen or DEFAULT_ACCOUNT)
    if chosen and not account:
        raise NotFoundError(f"There is no account {chosen!r}. See `spamfilter account list`.")
    is_shared = not chosen and any(other != account for other in accounts)
    if to_store and is_shared:
        raise UnknownUserError(
            f"{unknown} Such mail is only scored. "
            "Add the user's account or address, or start the server with --account."
        )
    if to_store:
        account = account or store.account()
    is_owner = account is not None and _is_owner(store, accounts, recipient)
    by_site = store.config.site_model and not (is_owner or to_store or chosen or recipient.strict)
    if user and is_shared and not by_site:
        _warn_once(f"{unknown} The fallback scores their mail. See `spamfilter account address`.")
    if by_site or not account:
        return Destination(Account(store.database, NOBODY, ""), is_fallback=True)
    # A mail server that asks under its own login, or under none, could name this account anyway.
    is_for_itself = not user or (recipient.client and recipient.client.login == user)
    return Destination(account, not is_owner, is_private=is_shared and not is_for_itself)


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
        return not addresses.by_account(connection)


def _own(store: Store, accounts: list[Account], user: str) -> list[Account]:
    """Return the account that has the user as its name, or those that have it as an address.

    No domain is ever dropped or guessed, as alice@a and alice@b may be different people.
    """
    if account := named(accounts, user):
        return [account]
    canonical = canonical_recipient(user)
    if is_address(canonical):
        with store.database.transaction() as connection:
            if names := addresses.holders(connection, canonical):
                return [account for account in accounts if account.name in names]
    account = named(accounts, canonical) if canonical != user.lower() else None
    return [account] if account else []


def _made(store: Store, accounts: list[Account], user: str) -> list[Account]:
    """Make an account that is named after the user's address, if its domain is listed for that."""
    address = canonical_recipient(user)
    is_listed = address.partition("@")[2] in map(canonical_domain, store.config.account_domains)
    if not (is_listed and ACCOUNT_NAME.fullmatch(address)):
        return []
    if len(accounts) >= MAX_ACCOUNTS_BY_DELIVERY:
        _warn_once(
            f"Delivery makes no accounts beyond {MAX_ACCOUNTS_BY_DELIVERY:,}. "
            "Remove unused ones, or add new ones with `spamfilter account add`."
        )
        return []
    try:
        accounts.append(store.add_account(address))
        return accounts[-1:]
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
