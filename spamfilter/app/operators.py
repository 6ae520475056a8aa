"""What an operator sees and does. Whatever could open a way in to an account is in its history."""

from spamfilter.app.accounts import addresses, credentials
from spamfilter.app.accounts.accounts import Account, Store
from spamfilter.app.upkeep import nights
from spamfilter.store import accounts, history, overview
from spamfilter.store import credentials as stored_credentials
from spamfilter.store.deliveries import counts
from spamfilter.store.deliveries.counts import DeliveryCount
from spamfilter.store.overview import AccountState, NightRow
from spamfilter.terms import ActionKind

MAX_NIGHTS_SHOWN = 60


def set_operator(account: Account, is_operator: bool) -> None:
    """Give or take the role. Giving it ends the sessions, as one may rest on an IMAP password."""
    with account.write() as tx:
        if is_operator and not accounts.access(tx).is_operator:
            stored_credentials.remove_sessions(tx)
            stored_credentials.remove_link(tx)
        accounts.change(tx, is_operator=is_operator)


def set_disabled(account: Account, is_disabled: bool) -> None:
    """Shut an account out, or let it in again. Its mail is filtered either way."""
    with account.write() as tx:
        accounts.change(tx, is_disabled=is_disabled)
        if is_disabled:
            stored_credentials.remove_sessions(tx)
            stored_credentials.remove_link(tx)


def password_link(account: Account) -> str:
    """Return the secret of a new link that sets the account's password, once."""
    account.require_enabled()
    _tell_owner(account, ActionKind.LINK)
    return credentials.new_link(account)


def change_address(store: Store, account: Account, written: str, *, remove: bool) -> str:
    """Add or remove an address, which decides where mail and digests go, and return it."""
    address = (addresses.remove_address if remove else addresses.add_address)(account, written)
    for concerned in {account, *addresses.holders_of(store, address)}:
        _tell_owner(concerned, ActionKind.ADDRESS)
    return address


def account_states(store: Store) -> list[AccountState]:
    """Return every account's state, in the order of their names."""
    with store.database.transaction() as connection:
        return overview.states(connection, nights.KIND)


def latest_nights(store: Store) -> list[NightRow]:
    """Return the latest nightly runs of all accounts, newest first."""
    with store.database.transaction() as connection:
        return overview.nights(connection, nights.KIND, MAX_NIGHTS_SHOWN)


def delivery_counts(store: Store) -> list[DeliveryCount]:
    """Return the site's deliveries so far, by door, outcome and latency."""
    with store.database.transaction() as connection:
        return counts.totals(connection)


def _tell_owner(account: Account, kind: ActionKind) -> None:
    with account.write() as tx:
        history.begin_action(tx, kind)
