"""Bringing mail in: uploads and the sample mailbox. And checking a pasted message."""

import re
from dataclasses import fields
from typing import Any, cast, get_args

from flask import Blueprint, current_app, flash, g, redirect, render_template, request, url_for
from flask.blueprints import BlueprintSetupState
from flask.typing import ResponseReturnValue

from spamfilter.app.messages import sample, uploads
from spamfilter.app.messages.uploads import Labels, Upload
from spamfilter.app.model import explanation
from spamfilter.errors import BusyError, SpamFilterError, StoreError
from spamfilter.importers import TableOptions
from spamfilter.mail import MAX_MESSAGE_BYTES, parse
from spamfilter.web.filters import number_of
from spamfilter.web.security import MAX_UPLOAD_PARTS, accepts

blueprint = Blueprint("adding", __name__)

MAX_UPLOAD_BYTES = 1 << 30
UPLOAD_LIMITS = {"bytes": MAX_UPLOAD_BYTES, "files": MAX_UPLOAD_PARTS - 10}  # 10 for the fields

_LABEL_FLAGS = re.compile(r"(?:with )?--spam(?: PATH)? or --ham(?: PATH)?")
_TABLE_FLAGS = re.compile(r"--(text-column|label-column|spam-value|encoding)")


@blueprint.record_once
def _set_up(state: BlueprintSetupState) -> None:
    state.app.extensions["uploads"] = {}  # by account: how far its upload has come
    state.app.jinja_env.globals["upload_limits"] = UPLOAD_LIMITS


@blueprint.get("/add")
def page() -> str:
    return render_template("inbox/add.html")


@blueprint.post("/add")
@accepts(MAX_UPLOAD_BYTES)
def upload() -> ResponseReturnValue:
    sent = request.files.getlist("files")
    files = [Upload(file.filename, file.stream) for file in sent if file.filename]
    labels = request.form.get("labels", "none")
    options = {
        field.name: request.form.get(field.name, "").strip() for field in fields(TableOptions)
    }
    table = TableOptions(**{name: value for name, value in options.items() if value})
    under_way = current_app.extensions["uploads"]

    def report(stage: str, done: int, total: int | None) -> None:
        under_way[g.account.id] = {"stage": stage, "done": done, "total": total}

    try:
        if not files:
            raise SpamFilterError("No file was chosen. Choose a message, mailbox or folder.")
        if labels not in get_args(Labels):
            raise SpamFilterError("Choose how the mail is to be labelled.")
        received = uploads.receive(g.account, files, cast(Labels, labels), table, report)
    except (BusyError, StoreError):
        raise
    except SpamFilterError as error:
        return render_template("inbox/add.html", refusal=str(error)), 400
    finally:
        under_way.pop(g.account.id, None)
    return render_template("inbox/add.html", received=received), 200 if received.tally.read else 400


@blueprint.get("/add/progress")
def progress() -> dict[str, Any]:
    return dict(current_app.extensions["uploads"].get(g.account.id, {}))


@blueprint.post("/check")
@accepts(MAX_MESSAGE_BYTES)
def check() -> str:
    text = request.form.get("text", "")
    raw = uploads.pasted(text)
    why = explanation.of(g.account, raw, request.form.get("engine"))
    return render_template("inbox/checked.html", text=text, mail=parse(raw), why=why)


@blueprint.post("/sample")
def load_sample() -> ResponseReturnValue:
    sample.load(g.account)
    return redirect(url_for("inbox.index"), 303)


@blueprint.post("/sample/remove")
def remove_sample() -> ResponseReturnValue:
    removed = number_of(sample.remove(g.account), "sample message")
    flash(f"Removed {removed}, and all that was learned from them.", "success")
    return redirect(url_for("inbox.index"), 303)


@blueprint.app_template_filter()
def for_the_form(remedy: str) -> str:
    """The readers name the command line's flags; the upload form has fields in their place."""
    remedy = _LABEL_FLAGS.sub("by choosing “All spam” or “All ham”", remedy)
    return _TABLE_FLAGS.sub(lambda flag: f"the table option “{flag[1].replace('-', ' ')}”", remedy)
