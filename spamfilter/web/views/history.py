"""The page that lists every change of labels and rules."""

from flask import Blueprint, g, render_template, session

from spamfilter.app.inbox import lists
from spamfilter.web.places import number

blueprint = Blueprint("history", __name__)


@blueprint.get("/history")
def page() -> str:
    """Show a page of actions, newest first."""
    entries = lists.history(g.account, number("up_to"), lists.PAGE_SIZE + 1)
    older = entries.pop().action.id if len(entries) > lists.PAGE_SIZE else None
    told = session.pop("told", None)
    return render_template("inbox/history.html", entries=entries, older=older, told=told)
