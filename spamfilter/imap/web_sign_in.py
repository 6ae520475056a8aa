"""Checking a sign-in to the web app against the IMAP server that `imap_sign_in` names."""

import logging
import unicodedata
from dataclasses import replace

from spamfilter.app.accounts.accounts import DEFAULT_ACCOUNT, Account, Store
from spamfilter.errors import SpamFilterError
from spamfilter.imap.connection.client import connect
from spamfilter.imap.connection.login import Login, LoginError

log = logging.getLogger(__name__)


def may_sign_in_by_imap(store: Store, account: Account) -> bool:
    """Return whether the IMAP server's word counts for this account.

    Servers ignore letter case, so it does not where another account's name differs only in that.
    """
    if not store.config.imap_sign_in:
        return False
    access = account.access()
    others = [DEFAULT_ACCOUNT, *(other.name for other in store.accounts() if other != account)]
    is_ambiguous = _folded(account.name) in map(_folded, others)
    return not (access.is_operator or access.is_disabled or is_ambiguous)


def imap_accepts(store: Store, account: Account, password: str) -> bool:
    """Return whether the server signs the account's own name in with this password."""
    if not may_sign_in_by_imap(store, account):
        return False
    try:
        login = Login.typed(store.config.imap_sign_in or "", account.name)
        try:
            login = login.with_secret(password)
        except SpamFilterError:  # it is empty, which some servers take for an anonymous sign-in
            return False
        # The operator named this server, so it need not be in `imap_hosts` as well.
        config = replace(store.config, imap_hosts=[login.address])
        with connect(replace(store, config=config), login):
            return True
    except LoginError:
        return False
    except SpamFilterError as error:
        log.warning("A sign-in could not be checked against imap_sign_in. %s", error)
        return False


def _folded(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold()
