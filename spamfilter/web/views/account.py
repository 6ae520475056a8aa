"""The Account page: one's own password, sessions and API tokens."""

from contextlib import suppress

from flask import Blueprint, flash, g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from spamfilter.app.accounts import credentials
from spamfilter.errors import NotFoundError, SpamFilterError
from spamfilter.imap.web_sign_in import may_sign_in_by_imap
from spamfilter.web.auth import sessions, sign_in

blueprint = Blueprint("account", __name__, url_prefix="/account")


@blueprint.get("")
def page() -> str:
    """Show the Account page."""
    return _page(new_token=sessions.take_held())


@blueprint.post("/password")
def password() -> ResponseReturnValue:
    """Set or change the password."""
    current, new, again = (request.form.get(name, "") for name in ("current", "new", "again"))
    if _has_password() and not sign_in.password_is_right(g.account.name, current):
        return _page(password_error="The current password is wrong. Type it again."), 400
    if new != again:
        return _page(password_error="The two new passwords differ. Type them again."), 400
    keep_tokens = "keep_tokens" in request.form
    try:
        credentials.set_password(g.account, new, keep_tokens=keep_tokens)
    except SpamFilterError as error:
        return _page(password_error=str(error)), 400
    sessions.begin(g.account)
    ended = "" if keep_tokens else " Earlier API tokens and links in digests no longer work."
    return _back(f"The password is set, and every other browser is signed out.{ended}")


@blueprint.post("/tokens")
def add_token() -> ResponseReturnValue:
    """Make a token, which the next page shows."""
    sessions.hold(credentials.new_token(g.account, request.form.get("name", "")))
    return redirect(url_for("account.page"), 303)


@blueprint.post("/tokens/<int:token_id>/revoke")
def revoke_token(token_id: int) -> ResponseReturnValue:
    """Revoke a token, unless it is gone already."""
    with suppress(NotFoundError):
        credentials.revoke_token(g.account, token_id)
    return _back("The token is revoked.")


@blueprint.post("/sessions/<int:session_id>/end")
def end_session(session_id: int) -> ResponseReturnValue:
    """Sign another browser out."""
    credentials.end_session(g.account, session_id)
    return _back("That browser is signed out.")


def _has_password() -> bool:
    return credentials.has_password(g.account) or may_sign_in_by_imap(g.store, g.account)


def _back(notice: str) -> ResponseReturnValue:
    flash(notice, "success")
    return redirect(url_for("account.page"), 303)


def _page(**more: str | None) -> str:
    return render_template(
        "account.html",
        has_password=_has_password(),
        min_password_length=credentials.MIN_PASSWORD_LENGTH,
        max_name_length=credentials.MAX_TOKEN_NAME_LENGTH,
        tokens=credentials.tokens(g.account),
        sessions=credentials.sessions(g.account),
        **more,
    )
