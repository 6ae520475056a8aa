"""Who is asking: by password, by a link, or by bearer token."""

import hmac
import logging
import re
import secrets

from flask import Blueprint, Flask, current_app, g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from werkzeug.datastructures import WWWAuthenticate
from werkzeug.exceptions import TooManyRequests, Unauthorized

from spamfilter.app.accounts import credentials
from spamfilter.app.accounts.accounts import DEFAULT_ACCOUNT, Account
from spamfilter.app.activity import log_event
from spamfilter.errors import NotFoundError, SpamFilterError, StoreError
from spamfilter.imap.web_sign_in import imap_accepts
from spamfilter.web.auth import sessions
from spamfilter.web.auth.throttle import Throttle
from spamfilter.web.context import is_api, view_option, wants_json
from spamfilter.web.security import View

blueprint = Blueprint("sign_in", __name__)

# Browsers read "//host", "/\host" and "/<tab>/host" as another site.
LOCAL_PATH = re.compile(r"/(?!/)[^\\\x00-\x20\x7f]*")
MAX_NAME_LENGTH = 100


def public(view: View) -> View:
    """Mark a view that answers without a sign-in, and so has no `g.account`."""
    vars(view)["public"] = True
    return view


def require_account() -> ResponseReturnValue | None:
    """Set `g.account` before a view runs, or turn the request away."""
    if request.endpoint == "static" or view_option("public"):
        return None
    if account := _bearer() if is_api() else sessions.signed_in():
        g.account = account
        return None
    if wants_json():
        raise Unauthorized("You are signed out. Reload the page to sign in.")
    wanted = request.full_path.removesuffix("?") if request.method == "GET" else "/"
    return redirect(url_for("sign_in.form", next=None if wanted == "/" else wanted))


def _bearer() -> Account:
    sent = request.authorization
    token = sent.token if sent and sent.type == "bearer" else None
    if token and (account := credentials.token_owner(g.store, token)):
        return account
    raise Unauthorized(
        "Send the header `Authorization: Bearer TOKEN`, "
        "with a token from `spamfilter account token`.",
        www_authenticate=WWWAuthenticate("bearer"),
    )


def owner_link(app: Flask, account: Account) -> str:
    """Return a path that signs this account in, until it has a password or this process ends."""
    secret = secrets.token_urlsafe(24)
    app.extensions["owner_link"] = secret, account
    return app.url_map.bind("").build("sign_in.link", {"secret": secret})


def password_is_right(name: str, password: str) -> bool:
    """Return whether this is the account's password, within the limit on guesses."""
    throttle: Throttle = current_app.extensions["throttle"]
    guesser = request.remote_addr or "", name.casefold()[:MAX_NAME_LENGTH]
    account = g.store.find_account(name)
    try:
        throttle.attempt(*guesser)
    except TooManyRequests:
        _log("blocked", account)
        raise
    if credentials.password_matches(account, password) or (
        account and imap_accepts(g.store, account, password)
    ):
        throttle.succeeded(*guesser)
        return True
    _log("failed", account)
    return False


def _begin(account: Account) -> None:
    sessions.begin(account)
    _log("succeeded", account)


def _log(outcome: str, account: Account | None) -> None:
    """Log a sign-in. A name that is no account's is left out, as it may be a password."""
    level = logging.INFO if outcome == "succeeded" else logging.WARNING
    log_event(
        f"sign-in {outcome}", level, address=request.remote_addr, account=account and account.name
    )


@blueprint.get("/sign-in")
@public
def form() -> ResponseReturnValue:
    """Show the sign-in form, unless the browser is signed in."""
    return _onward() if sessions.signed_in() else _page()


@blueprint.post("/sign-in")
@public
def submit() -> ResponseReturnValue:
    """Sign in with a name and a password."""
    name = request.form.get("name", "").strip() or DEFAULT_ACCOUNT
    if not password_is_right(name, request.form.get("password", "")):
        return _page("That account name or password is wrong."), 401
    _begin(g.store.account(name))
    return _onward()


@blueprint.get("/sign-in/link")
@public
def link() -> ResponseReturnValue:
    """Sign in with the link that `serve` printed."""
    secret, account = current_app.extensions.get("owner_link", ("", None))
    sent = request.args.get("secret", "")
    is_right = account and hmac.compare_digest(sent.encode(), secret.encode())
    if is_right and not (credentials.has_password(account) or account.access().is_disabled):
        _begin(account)
        # A password that was set a moment ago could not end this new session, so check again.
        if not credentials.has_password(account):
            return _onward()
        sessions.end()
    if sessions.signed_in():
        return _onward()
    _log("failed", None)
    return _page("That link no longer works: a password was set, or the server restarted."), 401


@blueprint.get("/sign-in/password")
@public
def password_form(error: str | None = None) -> str:
    """Show the form that an invitation or reset link leads to. The link is not used up yet."""
    account = credentials.link_owner(g.store, request.args.get("secret", ""))
    length = credentials.MIN_PASSWORD_LENGTH
    return render_template("password_link.html", name=account.name, min_length=length, error=error)


@blueprint.post("/sign-in/password")
@public
def set_password() -> ResponseReturnValue:
    """Set the password by such a link, and sign in."""
    new = request.form.get("new", "")
    if new != request.form.get("again"):
        return password_form("The two passwords differ. Type them again."), 400
    try:
        _begin(credentials.use_link(g.store, request.args.get("secret", ""), new))
    except (NotFoundError, StoreError):
        raise
    except SpamFilterError as error:
        return password_form(str(error)), 400
    return _onward()


@blueprint.post("/sign-out")
def sign_out() -> ResponseReturnValue:
    """Sign out."""
    sessions.end()
    return redirect(url_for("sign_in.form"), 303)


@blueprint.post("/sign-out-everywhere")
def sign_out_everywhere() -> ResponseReturnValue:
    """End all of the account's sessions, this one too."""
    credentials.end_all_sessions(g.account)
    return sign_out()


def _page(error: str | None = None) -> str:
    return render_template(
        "sign_in.html",
        error=error,
        any_password=g.store.config.imap_sign_in or credentials.any_password(g.store),
        has_link="owner_link" in current_app.extensions,
    )


def _onward() -> ResponseReturnValue:
    wanted = request.args.get("next", "")
    return redirect(request.script_root + (wanted if LOCAL_PATH.fullmatch(wanted) else "/"), 303)
