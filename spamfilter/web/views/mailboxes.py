"""The page of IMAP mailboxes. It cannot set a token command, which would run on this machine."""

from collections.abc import Iterator
from contextlib import contextmanager

from flask import Blueprint, flash, g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from spamfilter.app.model.check import account_stats
from spamfilter.errors import NotFoundError, SpamFilterError
from spamfilter.imap import mailboxes
from spamfilter.imap.login import Login
from spamfilter.imap.mailboxes import Mailbox, MailboxStatus

blueprint = Blueprint("mailboxes", __name__, url_prefix="/mailboxes")


@blueprint.app_template_global()
def mailbox_statuses() -> list[MailboxStatus]:
    """Return the status of each of the account's mailboxes."""
    return [mailbox.status() for mailbox in mailboxes.listed(g.store, g.account)]


@blueprint.app_template_global()
def failing_mailboxes() -> list[str]:
    """Return the names of the mailboxes whose last sync failed."""
    return mailboxes.failing(g.account)


@blueprint.app_template_global()
def doubtful_labels() -> int:
    """Return how many labels the model leaves out."""
    return account_stats(g.account).left_out


@blueprint.get("")
def page() -> str:
    """Show the mailboxes, and the form that adds one."""
    return render_template("mailboxes/page.html")


@blueprint.post("")
def add() -> ResponseReturnValue:
    """Test the form's login, and add the mailbox."""

    def typed(name: str) -> str:
        return request.form.get(name, "")

    try:
        login = Login.typed(
            typed("server"), typed("username"), typed("password"), starttls=bool(typed("starttls"))
        )
        mailboxes.add(g.store, g.account, login, typed("name"), typed("junk"), typed("archive"))
    except SpamFilterError as error:
        return render_template("mailboxes/page.html", error=str(error)), 400
    flash("Connected. Check its folders below, then start the first sync.", "success")
    return _back()


@blueprint.post("/<int:mailbox_id>/test")
def test(mailbox_id: int) -> ResponseReturnValue:
    """Test a mailbox's connection."""
    with _acting_on(mailbox_id, "The connection works.") as mailbox:
        mailbox.test()
    return _back()


@blueprint.post("/<int:mailbox_id>/sync")
def sync(mailbox_id: int) -> ResponseReturnValue:
    """Ask for a sync."""
    with _acting_on(mailbox_id) as mailbox:
        mailbox.ask_for_sync()
    return _back()


@blueprint.post("/<int:mailbox_id>/moving")
def moving(mailbox_id: int) -> ResponseReturnValue:
    """Turn moving on or off."""
    on = request.form.get("state") == "on"
    done = "From now on, new spam goes to Junk." if on else "The mailbox is read-only again."
    with _acting_on(mailbox_id, done) as mailbox:
        mailbox.set_moving(on)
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


def _back() -> ResponseReturnValue:
    return redirect(url_for(".page"), 303)
