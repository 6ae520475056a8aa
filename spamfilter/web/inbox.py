"""The lists, with one message open beside them, and labelling."""

from flask import Blueprint, g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from spamfilter.app import labelling, triage
from spamfilter.web import jobs
from spamfilter.web.sign_in import LOCAL_PATH

blueprint = Blueprint("inbox", __name__)


@blueprint.get("/")
def index() -> str:
    return render_template("inbox/index.html", page=triage.page(g.account, "unsure"))


@blueprint.get("/messages/<int:message_id>")
def message(message_id: int) -> str:
    triage.row(g.account, message_id)
    return index()


@blueprint.post("/label")
def label() -> ResponseReturnValue:
    """The form has `message_id` (one or more), `label`, and perhaps `next`, a path to go on to."""
    ids = request.form.getlist("message_id", type=int)
    if labelling.label(g.account, ids, request.form.get("label", "")).changed:
        jobs.refresh(g.account)
    wanted = request.form.get("next", "")
    return redirect(wanted if LOCAL_PATH.fullmatch(wanted) else url_for("inbox.index"), 303)
