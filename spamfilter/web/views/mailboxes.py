"""The page of IMAP mailboxes. It cannot set a token command, which would run on this machine."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from typing import Any

from flask import Blueprint, flash, g, redirect, render_template, request, session, url_for
from flask.typing import ResponseReturnValue

from spamfilter.app.learning.stats import account_stats
from spamfilter.errors import NotFoundError, SpamFilterError
from spamfilter.imap import mailboxes
from spamfilter.imap.connection import providers, secrets
from spamfilter.imap.connection.login import Login
from spamfilter.imap.connection.oauth import OAuthClient, SignIn
from spamfilter.imap.mailboxes import Mailbox, MailboxStatus
from spamfilter.imap.moves.preview import MovePreview, preview_moves
from spamfilter.imap.moves.unsure_folder import set_unsure_folder

MAX_PENDING_LENGTH = 3000  # it travels in the session's cookie

blueprint = Blueprint("mailboxes", __name__, url_prefix="/mailboxes")
blueprint.add_app_template_global(account_stats)
blueprint.add_app_template_global(mailboxes.failing, "failing_mailboxes")
blueprint.add_app_template_global(mailboxes.folders_of_action)


@blueprint.app_template_global()
def mailbox_statuses() -> list[MailboxStatus]:
    """Return the status of each of the account's mailboxes."""
    return [mailbox.status() for mailbox in mailboxes.listed(g.store, g.account)]


@blueprint.app_template_global()
def move_preview(mailbox_id: int) -> MovePreview:
    """Return what moving would have done in a mailbox in the last week."""
    return preview_moves(Mailbox(g.store, g.account, mailbox_id))


@blueprint.app_template_global()
def oauth_redirect_uri() -> str:
    """Return the address to which a provider sends the browser back."""
    if public_url := g.store.config.public_url:
        return f"{public_url}{blueprint.url_prefix}/oauth"
    return url_for("mailboxes.finish_sign_in", _external=True)


@blueprint.get("")
def page() -> str:
    """Show the mailboxes, and the form that adds one."""
    return render_template("mailboxes/page.html")


@blueprint.post("")
def add() -> ResponseReturnValue:
    """Test the form's login and add the mailbox, or first send its owner to sign in."""
    choices: dict[str, Any] = {name: _typed(name) for name in ("name", "junk", "archive")}
    try:
        login = Login.typed(_typed("server"), _typed("username"), starttls=bool(_typed("starttls")))
        if _typed("client_id"):
            return _start_sign_in(login, OAuthClient.typed(login, **_client()), choices)
        provider = providers.of_server(login.host, login.port)
        if provider and not (_typed("password") and (provider.takes_password or _typed("server"))):
            return render_template("mailboxes/page.html", provider=provider)
        mailboxes.add(g.store, g.account, login.with_secret(_typed("password")), **choices)
    except SpamFilterError as error:
        return render_template("mailboxes/page.html", error=str(error)), 400
    return _added()


@blueprint.get("/oauth")
def finish_sign_in() -> ResponseReturnValue:
    """Take the provider's answer to the sign-in that this browser started."""
    pending = secrets.unseal(g.store.config, session.pop("oauth", ""))
    account_id, started, mailbox = json.loads(pending or "[null, {}, {}]")
    if account_id != g.account.id:
        error = "No sign-in was started in this browser, or it is over. Start it again."
        return render_template("mailboxes/page.html", error=error)
    try:
        login = SignIn.from_fields(started).finish(g.store.config, request.full_path)
        if "id" not in mailbox:
            mailboxes.add(g.store, g.account, login, **mailbox)
            return _added()
        Mailbox(g.store, g.account, mailbox["id"]).change_login(login)
        flash("You are signed in again.", "success")
    except SpamFilterError as error:
        flash(str(error), "error")
    return _back()


@blueprint.post("/<int:mailbox_id>/test")
def test(mailbox_id: int) -> ResponseReturnValue:
    """Test a mailbox's connection."""
    with _acting_on(mailbox_id, "The connection works.") as mailbox:
        mailbox.test()
    return _back()


@blueprint.post("/<int:mailbox_id>/folders")
def choose_folders(mailbox_id: int) -> ResponseReturnValue:
    """Have a folder learned as good, or left out."""
    with _acting_on(mailbox_id, "Saved.") as mailbox:
        mailbox.test(request.form.getlist("learn"), request.form.getlist("leave_out"))
    return _back()


@blueprint.post("/<int:mailbox_id>/sync")
def sync(mailbox_id: int) -> ResponseReturnValue:
    """Ask for a sync."""
    with _acting_on(mailbox_id) as mailbox:
        mailbox.ask_for_sync()
    return _back()


@blueprint.post("/<int:mailbox_id>/moving")
def set_moving(mailbox_id: int) -> ResponseReturnValue:
    """Turn moving on or off."""
    on = request.form.get("state") == "on"
    done = "From now on, new spam goes to Junk." if on else "The mailbox is read-only again."
    with _acting_on(mailbox_id, done) as mailbox:
        mailbox.set_moving(on)
    return _back()


@blueprint.post("/<int:mailbox_id>/options")
def options(mailbox_id: int) -> ResponseReturnValue:
    """Save what else moves while moving is on."""
    with _acting_on(mailbox_id, "Saved.") as mailbox:
        set_unsure_folder(mailbox, _typed("unsure_folder"))
        mailbox.change(brings_back=bool(_typed("bring_back")))
    return _back()


@blueprint.post("/<int:mailbox_id>/sign-in")
def sign_in(mailbox_id: int) -> ResponseReturnValue:
    """Start to sign in to a mailbox with OAuth again."""
    with _acting_on(mailbox_id) as mailbox:
        login = mailboxes.login_of(mailbox.record(), "")
        return _start_sign_in(login, mailbox.oauth_client(**_client()), {"id": mailbox_id})
    return _back()


@blueprint.post("/<int:mailbox_id>/password")
def password(mailbox_id: int) -> ResponseReturnValue:
    """Test and save a new password."""
    with _acting_on(mailbox_id, "The password works, and is saved.") as mailbox:
        mailbox.change_secret(request.form.get("password", ""))
    return _back()


@blueprint.post("/<int:mailbox_id>/remove")
def remove(mailbox_id: int) -> ResponseReturnValue:
    """Remove a mailbox."""
    with _acting_on(mailbox_id, "Removed. Its mail and labels stay.") as mailbox:
        if warning := mailbox.remove():
            flash(warning, "warning")
    return _back()


@contextmanager
def _acting_on(mailbox_id: int, success: str | None = None) -> Iterator[Mailbox]:
    """Yield the mailbox, then flash the error or the success."""
    try:
        yield Mailbox(g.store, g.account, mailbox_id)
    except NotFoundError:
        raise
    except SpamFilterError as error:
        flash(str(error), "error")
    else:
        if success:
            flash(success, "success")


def _typed(name: str) -> str:
    return request.form.get(name, "")


def _client() -> dict[str, str]:
    return {name: _typed(name) for name in ("provider", "client_id", "client_secret", "tenant")}


def _start_sign_in(login: Login, client: OAuthClient, mailbox: dict[str, Any]) -> str:
    """Show a link to the provider, as the content policy lets no form lead to another site."""
    started = SignIn(login, client, oauth_redirect_uri())
    url = started.url(g.store)
    pending = json.dumps([g.account.id, asdict(started), mailbox])
    if len(sealed := secrets.seal(g.store.config, pending)) > MAX_PENDING_LENGTH:
        raise SpamFilterError("That is too much for one sign-in. Give shorter names.")
    session["oauth"] = sealed
    return render_template("mailboxes/sign_in.html", url=url, started=started)


def _added() -> ResponseReturnValue:
    flash("Connected. Check its folders below, then start the first sync.", "success")
    return _back()


def _back() -> ResponseReturnValue:
    return redirect(url_for(".page"), 303)
