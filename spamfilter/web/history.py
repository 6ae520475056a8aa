"""The page that lists every change of labels."""

from flask import Blueprint, g, render_template, session

from spamfilter.app import triage
from spamfilter.web.places import number

blueprint = Blueprint("history", __name__)


@blueprint.get("/history")
def page() -> str:
    entries = triage.history(g.account, number("up_to"), triage.PAGE_SIZE + 1)
    older = entries.pop().action.id if len(entries) > triage.PAGE_SIZE else None
    told = session.pop("told", None)
    return render_template("inbox/history.html", entries=entries, older=older, told=told)
