"""The signed cookie that says who is signed in."""

import hmac
import secrets
from datetime import timedelta
from pathlib import Path

from flask import Flask, current_app, request, session
from flask.sessions import SecureCookieSessionInterface

from spamfilter.app import credentials
from spamfilter.app.accounts import Account
from spamfilter.app.files import key_file
from spamfilter.config import Config
from spamfilter.errors import SpamFilterError
from spamfilter.web.context import store

KEY_FILE = "session.key"
KEY_BYTES = 32
LIFETIME = timedelta(days=30)


class Cookies(SecureCookieSessionInterface):
    """Session cookies that follow the request's own prefix and scheme."""

    def get_cookie_path(self, app: Flask) -> str:
        """Return the prefix under which the app is served."""
        return request.script_root or "/"

    def get_cookie_secure(self, app: Flask) -> bool:
        """Return whether the request came over HTTPS."""
        return request.is_secure


def install(app: Flask, config: Config) -> None:
    """Set up the app's session cookie and its key."""
    app.session_interface = Cookies()
    app.config.update(
        SECRET_KEY=session_key(config.make_home()),
        SESSION_COOKIE_NAME="spamfilter_session",
        SESSION_COOKIE_SAMESITE="Lax",
        PERMANENT_SESSION_LIFETIME=LIFETIME,
        # Else a slow answer could bring back the cookie that a sign-out just removed.
        SESSION_REFRESH_EACH_REQUEST=False,
    )


def session_key(home: Path) -> bytes:
    """Return the key that signs cookies, and make it first if there is none."""
    file = home / KEY_FILE
    key = key_file(file, lambda: secrets.token_bytes(KEY_BYTES))
    if len(key) < KEY_BYTES:
        raise SpamFilterError(f"{file} is damaged. Remove it; everyone then signs in again.")
    return key


def begin(account: Account) -> None:
    """Sign this browser in to an account."""
    session.clear()
    session.permanent = True
    session.update(account=account.name, seal=_seal(account))


def end() -> None:
    """Sign this browser out."""
    session.clear()


def signed_in() -> Account | None:
    """Return the account that the cookie names, unless its password has changed since."""
    account = store().find_account(session["account"]) if "account" in session else None
    return account if account and hmac.compare_digest(session["seal"], _seal(account)) else None


def _seal(account: Account) -> str:
    """Return a digest that changes with the password. It is keyed, as a cookie can be read."""
    basis = credentials.session_basis(account).encode()
    return hmac.new(current_app.config["SECRET_KEY"], basis, "sha256").hexdigest()
