"""Every failure as a page or as JSON, with a sentence that names the remedy."""

from pathlib import PurePosixPath

from flask import (
    Flask,
    Response,
    current_app,
    g,
    jsonify,
    make_response,
    redirect,
    render_template,
    request,
)
from flask_wtf.csrf import CSRFError
from werkzeug.exceptions import HTTPException, default_exceptions

from spamfilter.errors import BusyError, NotFoundError, SpamFilterError, StoreError, for_log
from spamfilter.web.context import wants_json

STATUSES = {NotFoundError: 404, BusyError: 409, StoreError: 503}
TITLES = {
    403: "Not allowed",
    404: "Not found",
    409: "Busy",
    413: "Too large",
    429: "Please wait",
    500: "Something went wrong",
    503: "The store is out of reach",
}
# These sentences replace Werkzeug's own wording.
SENTENCES = {
    404: "There is nothing at this address. Check it, or start again from the inbox.",
    405: "This address does not take that kind of request. Check the method.",
    500: "The fault is in spamfilter itself, or its store is damaged. Try again, and run "
    "`spamfilter check`; the server's log has the details.",
}


def install(app: Flask) -> None:
    """Register the handlers for every kind of failure."""
    app.register_error_handler(SpamFilterError, _explained)
    app.register_error_handler(HTTPException, _refused)
    app.register_error_handler(Exception, _unforeseen)


def _explained(error: SpamFilterError) -> Response:
    status = next((code for kind, code in STATUSES.items() if isinstance(error, kind)), 400)
    if isinstance(error, StoreError):
        current_app.logger.error("%s", error)
        if "account" not in g:  # a stranger is not told where the store is
            return _answer(status, "The store cannot be used. The server's log says why.")
    return _answer(status, str(error))


def _unforeseen(fault: Exception) -> Response:
    """Log a bug and answer 500. Flask's own log entry would hold text that may quote mail."""
    if current_app.testing:
        raise fault
    current_app.logger.error("%s failed. %s", request.endpoint, for_log(fault))
    return _answer(500, SENTENCES[500])


def _refused(error: HTTPException) -> Response:
    status, sentence = error.code or 500, error.description or ""
    if status == 405 and request.method == "GET" and not wants_json():
        # Somebody opened a form's address from the address bar or the browser's history.
        return make_response(redirect(request.script_root + _page_above(request.path), 303))
    if isinstance(error, CSRFError):
        sentence = "This form is out of date, or came from another site. Reload it and try again."
    elif status == 413:
        limit = request.max_content_length or 0
        size = f"{limit / 2**20:,.0f} MB" if limit >= 2**20 else f"{limit >> 10} kB"
        sentence = f"The request is over the limit of {size}. Send less at a time."
    elif status in SENTENCES and sentence == default_exceptions[status].description:
        sentence = SENTENCES[status]
    response = _answer(status, sentence)
    response.headers.extend(pair for pair in error.get_headers() if pair[0] != "Content-Type")
    return response


def _page_above(path: str) -> str:
    """Return the nearest page whose path this one begins with, or else the inbox."""
    routes = current_app.url_map.bind("")
    pages = (str(above) for above in PurePosixPath(path).parents if above.name)
    return next((page for page in pages if routes.test(page, "GET")), "/")


def _answer(status: int, sentence: str) -> Response:
    if wants_json():
        return make_response(jsonify(error=sentence), status)
    title = TITLES.get(status, "That did not work")
    return make_response(render_template("error.html", title=title, sentence=sentence), status)
