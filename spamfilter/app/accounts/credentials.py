"""Passwords, sessions, bearer tokens and password links. The store holds only their hashes."""

import hashlib
import secrets
import unicodedata
from datetime import timedelta
from typing import Any

from werkzeug.security import check_password_hash, generate_password_hash

from spamfilter.app.accounts.accounts import Account, Store
from spamfilter.errors import NotFoundError, SpamFilterError
from spamfilter.store import accounts, credentials, history
from spamfilter.store.credentials import BrowserSession, Token
from spamfilter.store.database import Transaction
from spamfilter.terms import ActionKind, now

MIN_PASSWORD_LENGTH, MAX_PASSWORD_LENGTH = 8, 1000
MAX_TOKEN_NAME_LENGTH = 100
TOKEN_PREFIX = "sf_"
HASH_METHOD = "scrypt"
SESSION_LIFETIME = timedelta(days=30)
LINK_LIFETIME = timedelta(days=3)
MAX_SESSIONS = 100  # of one account; a new one ends the oldest

_LINK_IS_OVER = "This link has been used, or has expired. Ask an operator for a new one."


def set_password(account: Account, password: str, *, keep_tokens: bool = False) -> int:
    """Set a password, which ends every other way in. Return the number of revoked tokens.

    With `keep_tokens`, the API tokens and the links in digests stay.
    """
    hashed = _hashed(password)
    with account.write() as tx:
        _save_password(tx, hashed)
        return 0 if keep_tokens else credentials.end_tokens_and_digest_links(tx)


def new_link(account: Account) -> str:
    """Return the secret of a link that sets the account's password. An earlier link ends."""
    secret = secrets.token_urlsafe(32)
    with account.write() as tx:
        credentials.add_link(tx, _secret_hash(secret), now() + LINK_LIFETIME)
    return secret


def link_owner(store: Store, secret: str) -> Account:
    """Return the account whose password a link may set, or raise NotFoundError."""
    with store.database.transaction() as connection:
        found = credentials.link_owner(connection, _secret_hash(secret), now())
    if not found:
        raise NotFoundError(_LINK_IS_OVER)
    return Account(store.database, *found)


def use_link(store: Store, secret: str, password: str) -> Account:
    """Set a password by a link, which ends every other way in, and shows in the history."""
    account, hashed = link_owner(store, secret), _hashed(password)
    with account.write() as tx:
        # Another request may have used the link meanwhile.
        if not credentials.link_owner(tx.connection, _secret_hash(secret), now()):
            raise NotFoundError(_LINK_IS_OVER)
        _save_password(tx, hashed)
        credentials.end_tokens_and_digest_links(tx)
        history.begin_action(tx, ActionKind.RESET)
    return account


def _hashed(password: str) -> str:
    if not MIN_PASSWORD_LENGTH <= len(password) <= MAX_PASSWORD_LENGTH:
        raise SpamFilterError(
            f"A password has {MIN_PASSWORD_LENGTH} to {MAX_PASSWORD_LENGTH:,} characters. "
            "Choose another."
        )
    return generate_password_hash(_normalised(password), HASH_METHOD)


def _save_password(tx: Transaction, hashed: str) -> None:
    accounts.change(tx, password_hash=hashed)
    credentials.remove_sessions(tx)
    credentials.remove_link(tx)


def has_password(account: Account) -> bool:
    """Return whether the account has a password."""
    return _password_hash(account) is not None


def any_password(store: Store) -> bool:
    """Return whether any account has a password."""
    return any(map(has_password, store.accounts()))


def password_matches(account: Account | None, password: str) -> bool:
    """Return whether this is the password of an account that is enabled."""
    hashed = _password_hash(account) if account and not account.access().is_disabled else None
    if hashed is None:
        generate_password_hash("", HASH_METHOD)  # as slow as a check, so names cannot be probed
        return False
    return check_password_hash(hashed, _normalised(password))


def begin_session(account: Account, browser: str, address: str) -> str:
    """Begin a session, and return the secret that its cookie holds."""
    account.require_enabled()
    secret = secrets.token_urlsafe(32)
    with account.write() as tx:
        live = credentials.sessions_since(tx, now() - SESSION_LIFETIME)
        credentials.remove_sessions(tx, keep=(each.id for each in live[: MAX_SESSIONS - 1]))
        credentials.add_session(tx, _secret_hash(secret), browser, address)
    return secret


def find_session(store: Store, secret: str) -> tuple[int, Account] | None:
    """Return the id and the account of the session that has this secret, unless it has ended."""
    with store.database.transaction() as connection:
        found = credentials.find_session(connection, _secret_hash(secret), now() - SESSION_LIFETIME)
    return (found[0], Account(store.database, *found[1:])) if found else None


def sessions(account: Account) -> list[BrowserSession]:
    """Return the account's live sessions, newest first."""
    with account.read() as tx:
        return credentials.sessions_since(tx, now() - SESSION_LIFETIME)


def end_session(account: Account, session_id: int) -> None:
    """End one of the account's sessions, unless it has ended."""
    with account.write() as tx:
        credentials.remove_session(tx, session_id)


def end_all_sessions(account: Account) -> None:
    """End all of the account's sessions. Its bearer tokens stay."""
    with account.write() as tx:
        credentials.remove_sessions(tx)


def new_token(account: Account, name: str = "") -> str:
    """Make and return a bearer token. It cannot be shown again."""
    if len(name) > MAX_TOKEN_NAME_LENGTH or not name.isprintable():
        raise SpamFilterError(
            f"A token's name is one line of up to {MAX_TOKEN_NAME_LENGTH} characters. "
            "Choose another."
        )
    token = TOKEN_PREFIX + secrets.token_urlsafe(32)
    with account.write() as tx:
        credentials.add_token(tx, name.strip(), _secret_hash(token))
    return token


def tokens(account: Account) -> list[Token]:
    """Return the account's bearer tokens, oldest first."""
    with account.read() as tx:
        return credentials.tokens(tx)


def revoke_token(account: Account, token_id: int) -> None:
    """Delete one of the account's bearer tokens."""
    with account.write() as tx:
        if not credentials.remove_token(tx, token_id):
            raise NotFoundError(
                f"This account has no token {token_id}. See `spamfilter account token --list`."
            )


def token_owner(store: Store, token: str) -> Account | None:
    """Return the account that a bearer token belongs to, if any."""
    with store.database.transaction() as connection:
        found = credentials.token_owner(connection, _secret_hash(token))
    return Account(store.database, *found) if found else None


def _password_hash(account: Account) -> Any:
    with account.read() as tx:
        return accounts.value(tx, "password_hash")


def _normalised(password: str) -> str:
    """Return the password in NFKC, as terminals and browsers may compose accents differently."""
    return unicodedata.normalize("NFKC", password)


def _secret_hash(token: str) -> str:
    """Return a token's or a session's hash. Each is 256 random bits, so a fast hash is enough."""
    return hashlib.sha256(token.encode()).hexdigest()
