"""Who is signed in: a signed cookie holds the secret of a session that the store knows."""

import base64
import hmac
import secrets
from contextlib import suppress
from pathlib import Path

from cryptography.fernet import Fernet, InvalidToken
from flask import Flask, current_app, g, request, session
from flask.sessions import SecureCookieSessionInterface

from spamfilter.app.accounts import credentials
from spamfilter.app.accounts.accounts import Account
from spamfilter.app.files import key_file
from spamfilter.config import Config
from spamfilter.errors import SpamFilterError

KEY_FILE = "session.key"
KEY_BYTES = 32
HELD_SECONDS = 60
# The first of these names in a User-Agent counts, as Edge also names Chrome, and Chrome Safari.
BROWSERS = {"Edg": "Edge", "OPR/": "Opera", "Firefox/": "Firefox", "FxiOS/": "Firefox"}
BROWSERS |= {"Chrome/": "Chrome", "CriOS/": "Chrome", "Safari/": "Safari"}
SYSTEMS = {"Android": "Android", "iPhone": "iPhone", "iPad": "iPad", "Windows": "Windows"}
SYSTEMS |= {"Mac OS": "macOS", "CrOS": "ChromeOS", "Linux": "Linux"}
MAX_ADDRESS_LENGTH = 45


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
        PERMANENT_SESSION_LIFETIME=credentials.SESSION_LIFETIME,
        # If every answer renewed the cookie, a slow one could bring it back after a sign-out.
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
    """Sign this browser in to an account, in place of any session that it had."""
    end()
    address = (request.remote_addr or "")[:MAX_ADDRESS_LENGTH]
    secret = credentials.begin_session(account, _browser_name(), address)
    session.permanent = True
    session["secret"] = secret


def end() -> None:
    """End this browser's session, for every copy of its cookie too."""
    if account := signed_in():
        credentials.end_session(account, g.session_id)
    session.clear()


def signed_in() -> Account | None:
    """Return the account of the cookie's session, if that is live, and set `g.session_id`."""
    found = credentials.find_session(g.store, session["secret"]) if "secret" in session else None
    g.session_id, account = found or (None, None)
    return account


def hold(text: str) -> None:
    """Keep a private text for the page after a redirect. It is encrypted, as cookies are not."""
    session["held"] = _cipher().encrypt(text.encode()).decode()


def take_held() -> str | None:
    """Return the text that was held a moment ago, once."""
    with suppress(KeyError, InvalidToken):
        return _cipher().decrypt(session.pop("held"), HELD_SECONDS).decode()
    return None


def _cipher() -> Fernet:
    key = hmac.digest(current_app.config["SECRET_KEY"], b"held", "sha256")
    return Fernet(base64.urlsafe_b64encode(key))


def _browser_name() -> str:
    """Return a name such as "Firefox on Linux"."""
    sent = request.user_agent.string
    browser = next((name for mark, name in BROWSERS.items() if mark in sent), "Unknown browser")
    return next((f"{browser} on {name}" for mark, name in SYSTEMS.items() if mark in sent), browser)
