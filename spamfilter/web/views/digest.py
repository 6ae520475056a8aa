"""Where a digest's links lead: to a button, so that a mail scanner's visit changes nothing."""

from flask import Blueprint, g, render_template, request
from flask.typing import ResponseReturnValue

from spamfilter.app.digest.links import (
    PATH,
    DigestLink,
    LinkAction,
    follow_link,
    read_link,
    why_spent,
)
from spamfilter.imap.move_back import move_back, synced_mailboxes
from spamfilter.web.auth.sign_in import public
from spamfilter.web.views import jobs

blueprint = Blueprint("digest", __name__)


@blueprint.get(PATH)
@public
def page() -> ResponseReturnValue:
    """Show the link's sender and subject, and its one button."""
    link = read_link(g.store, request.args.get("token", ""))
    if reason := why_spent(link):
        return _spent(link, reason)
    has_mailbox = bool(synced_mailboxes(g.store, link.account))
    return render_template("digest/link.html", link=link, has_mailbox=has_mailbox)


@blueprint.post(PATH)
@public
def act() -> ResponseReturnValue:
    """Do the link's action, and say what became of the message."""
    link = read_link(g.store, request.args.get("token", ""))
    if reason := follow_link(link):
        return _spent(link, reason)
    moved = None
    if link.action != LinkAction.SPAM:
        moved = move_back(g.store, link.account, link.identity)
    jobs.of().refresh(link.account)
    return render_template("digest/link.html", link=link, is_done=True, moved=moved)


def _spent(link: DigestLink, reason: str) -> ResponseReturnValue:
    return render_template("digest/link.html", link=link, why_spent=reason), 410
