"""What a sender wrote, served apart from the app's pages: HTML in a sandbox, files to download."""

import io
import mimetypes
import re

from flask import Blueprint, Response, abort, g, make_response, render_template, send_file

from spamfilter.app.inbox import lists
from spamfilter.formatting import strip_bidi
from spamfilter.mail import Message, parse
from spamfilter.web.pictures import Pictures, descriptions, picture_parts
from spamfilter.web.sanitize import cleaned, hosts_of
from spamfilter.web.sections import sections

blueprint = Blueprint("originals", __name__, url_prefix="/messages/<int:message_id>")
blueprint.add_app_template_global(descriptions, "picture_descriptions")
blueprint.add_app_template_global(hosts_of)
blueprint.add_app_template_global(sections)

# The sandbox is in the header as well as on the frame, for whoever opens the address by itself.
FRAME_POLICY = (
    "default-src 'none'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'self'; "
    "sandbox allow-popups allow-popups-to-escape-sandbox"
)
MAX_FILE_NAME_LENGTH = 150


@blueprint.get("/html")
def html(message_id: int) -> Response:
    """Serve a message's cleaned HTML for the sandboxed frame."""
    mail = parse(lists.raw(g.account, message_id))
    if not has_formatted_view(mail):
        abort(404)
    pictures = Pictures(picture_parts(mail))
    # Each is cleaned by itself, so that no open tag in one can swallow the heading of the next.
    shown = [(each, each.html and cleaned(each.html, pictures)) for each in sections(mail)]
    page = render_template("inbox/frame.html", shown=shown, others=pictures.others())
    response = make_response(page)
    response.headers["Content-Security-Policy"] = FRAME_POLICY
    response.headers["Referrer-Policy"] = "no-referrer"
    return response


@blueprint.get("/attachments/<int:number>")
def attachment(message_id: int, number: int) -> Response:
    """Serve an attachment as a download. They count from 1."""
    attachments = parse(lists.raw(g.account, message_id)).attachments
    if not 1 <= number <= len(attachments):
        abort(404)
    found = attachments[number - 1]
    return _download(found.content(), file_name(found.name, found.content_type))


@blueprint.get("/source")
def source(message_id: int) -> Response:
    """Serve a message's original bytes as a download."""
    return _download(lists.raw(g.account, message_id), f"message-{message_id}.eml")


@blueprint.app_template_global()
def has_formatted_view(mail: Message) -> bool:
    """Return whether a message has HTML or pictures to show."""
    return bool(mail.html or picture_parts(mail))


@blueprint.app_template_filter()
def file_name(name: str, content_type: str) -> str:
    """Return an attachment's name to show and save. Padding cannot hide its extension."""
    name = " ".join(re.sub(r"[/\\]", "_", strip_bidi(name)).split())
    if not name or ("." not in name and content_type.startswith("image/")):
        name = (name or "attachment") + (mimetypes.guess_extension(content_type) or "")
    return name[-MAX_FILE_NAME_LENGTH:]


def _download(content: bytes, name: str) -> Response:
    response = send_file(
        io.BytesIO(content), "application/octet-stream", as_attachment=True, download_name=name
    )
    response.headers["Content-Security-Policy"] = "default-src 'none'; sandbox"
    response.headers["Cache-Control"] = "no-store"
    return response
