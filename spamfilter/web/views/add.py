"""Bringing mail in: uploads and the sample mailbox. And checking a pasted message."""

from dataclasses import fields
from typing import Any, cast, get_args

from flask import Blueprint, current_app, flash, g, redirect, render_template, request, url_for
from flask.blueprints import BlueprintSetupState
from flask.typing import ResponseReturnValue

from spamfilter.app.inbox import sample, uploads
from spamfilter.app.inbox.uploads import Labels, Upload
from spamfilter.errors import BusyError, Option, SpamFilterError, StoreError, worded
from spamfilter.formatting import counted
from spamfilter.importers import TableOptions
from spamfilter.mail import MAX_MESSAGE_BYTES, parse
from spamfilter.web.security import MAX_UPLOAD_PARTS, accepts, read_only
from spamfilter.web.why import Why

blueprint = Blueprint("adding", __name__)

MAX_UPLOAD_BYTES = 1 << 30
UPLOAD_LIMITS = {"bytes": MAX_UPLOAD_BYTES, "files": MAX_UPLOAD_PARTS - 10}  # Fields take 10.

FORM_FIELDS = {
    Option.TEXT_COLUMN: "the table option “text column”",
    Option.LABEL_COLUMN: "the table option “label column”",
    Option.SPAM_VALUE: "the table option “spam value”",
    Option.ENCODING: "the table option “encoding”",
    Option.SHEET: "the table option “sheet”",
    Option.ATTACHED: "“Read the attached messages”",
    **dict.fromkeys((Option.LABEL, Option.LABEL_FOR_PATH), "by choosing “All spam” or “All good”"),
}


@blueprint.record_once
def _set_up(state: BlueprintSetupState) -> None:
    state.app.extensions["uploads"] = {}  # by account: how far its upload has come
    state.app.jinja_env.globals["upload_limits"] = UPLOAD_LIMITS


@blueprint.get("/add")
def page() -> str:
    """Show the forms for uploading mail and for pasting a message."""
    return render_template("inbox/add.html")


@blueprint.post("/add")
@accepts(MAX_UPLOAD_BYTES)
def upload() -> ResponseReturnValue:
    """Store the uploaded mail, and show what was read and skipped."""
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
        attached = bool(request.form.get("attached"))
        received = uploads.receive(g.account, files, cast(Labels, labels), table, report, attached)
    except (BusyError, StoreError):
        raise
    except SpamFilterError as error:
        return render_template("inbox/add.html", refusal=worded(error.wording, FORM_FIELDS)), 400
    finally:
        under_way.pop(g.account.id, None)
    folders = received.tally.by_folder(FORM_FIELDS)
    skipped = [(skip.source, worded(skip.reason, FORM_FIELDS)) for skip in received.skipped]
    html = render_template("inbox/add.html", received=received, folders=folders, skipped=skipped)
    return html, 200 if received.tally.read else 400


@blueprint.get("/add/progress")
def progress() -> dict[str, Any]:
    """Return how far the account's upload has come."""
    return dict(current_app.extensions["uploads"].get(g.account.id, {}))


@blueprint.post("/check")
@read_only
@accepts(MAX_MESSAGE_BYTES)
def check() -> str:
    """Classify a pasted message and show the evidence, storing nothing."""
    text = request.form.get("text", "")
    raw = uploads.pasted(text)
    why = Why(g.account, raw, request.form.get("engine"))
    return render_template("inbox/checked.html", text=text, mail=parse(raw), why=why)


@blueprint.post("/sample")
def load_sample() -> ResponseReturnValue:
    """Load the sample mailbox."""
    sample.load(g.account)
    return redirect(url_for("inbox.index"), 303)


@blueprint.post("/sample/remove")
def remove_sample() -> ResponseReturnValue:
    """Delete the sample mailbox, and all that was learned from it."""
    if count := sample.remove(g.account):
        removed = counted(count, "sample message")
        flash(f"Removed {removed}, and all that was learned from them.", "success")
    else:
        flash("The sample was removed already.", "success")
    return redirect(url_for("inbox.index"), 303)
