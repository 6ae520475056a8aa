"""The checks before every view, and the headers after it."""

from collections.abc import Callable
from ipaddress import ip_address
from typing import TypeVar
from urllib.parse import urlsplit

from flask import Flask, Response, abort, current_app, request
from werkzeug.routing import IntegerConverter

from spamfilter.web.context import is_api, store, view_option

View = TypeVar("View", bound=Callable[..., object])

MAX_REQUEST_BYTES = 1 << 20
MAX_UPLOAD_PARTS = 100_000

# A view that sets one of these itself keeps its own.
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; frame-src 'self'; form-action 'self'; base-uri 'none'; "
        "frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-DNS-Prefetch-Control": "off",
}


class StoreId(IntegerConverter):
    """A route's `<int:…>`. A number too long for the store's ids is a 404, not an overflow."""

    regex = r"[0-9]{1,9}"


def accepts(max_bytes: int) -> Callable[[View], View]:
    """Raise a view's size limit. The form is read before the view runs, so it cannot do so."""

    def mark(view: View) -> View:
        vars(view)["max_bytes"] = max_bytes
        return view

    return mark


def largest_request(app: Flask) -> int:
    """Return the most bytes that any view accepts."""
    views = app.view_functions.values()
    return max(getattr(view, "max_bytes", MAX_REQUEST_BYTES) for view in views)


def limit_size() -> None:
    """Refuse a request that is larger than its view accepts."""
    raised = view_option("max_bytes")
    limit = raised if isinstance(raised, int) else MAX_REQUEST_BYTES
    request.max_content_length = request.max_form_memory_size = limit
    if raised:
        request.max_form_parts = MAX_UPLOAD_PARTS
    if (request.content_length or 0) > limit:
        abort(413)


def check_host() -> None:
    """Refuse an unknown host name, which another site may have pointed at this server."""
    config = store().config
    name = _host_name(f"//{request.host}")
    known = {"localhost", _host_name(config.public_url or ""), *config.allowed_hosts}
    if not (name and (name in known or _is_address(name))):
        abort(
            400,
            "This server does not answer to that host name. "
            "If the name is yours, add it to the allowed_hosts setting.",
        )


def check_csrf() -> None:
    """Require a CSRF token, except in the API, which takes no cookie."""
    if request.endpoint and not is_api():
        current_app.extensions["csrf"].protect()


def add_headers(response: Response) -> Response:
    """Add the security headers that the view did not set itself."""
    for name, value in HEADERS.items():
        response.headers.setdefault(name, value)
    return response


def _host_name(url: str) -> str:
    try:
        return (urlsplit(url).hostname or "").removesuffix(".")
    except ValueError:
        return ""


def _is_address(name: str) -> bool:
    try:
        ip_address(name)
    except ValueError:
        return False
    return True
