"""The checks before every view, and the headers after it."""

import io
from collections.abc import Callable
from ipaddress import ip_address
from typing import Any, TypeVar
from urllib.parse import urlsplit

from flask import Flask, Response, abort, current_app, g, request
from werkzeug.routing import IntegerConverter
from werkzeug.test import run_wsgi_app

from spamfilter.web.context import is_api, view_option

View = TypeVar("View", bound=Callable[..., object])

MAX_REQUEST_BYTES = 1 << 20
MAX_PUBLIC_BYTES = 32 << 10  # for requests without a sign-in
MAX_UPLOAD_PARTS = 100_000
ASKS_FOR_LIMIT = "spamfilter.asks_for_limit"  # No client can set this key of the WSGI environment.

# Every response gets these headers, unless its view has set its own.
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


def read_only(view: View) -> View:
    """Mark a view that takes a POST and writes nothing, so that it never queues behind writers."""
    vars(view)["read_only"] = True
    return view


def read_only_paths(app: Flask) -> tuple[str, ...]:
    """Return the paths of the views that are marked `read_only`."""
    marked = {name for name, view in app.view_functions.items() if hasattr(view, "read_only")}
    return tuple(rule.rule for rule in app.url_map.iter_rules() if rule.endpoint in marked)


def body_limit(app: Flask, environ: dict[str, Any]) -> int:
    """Return the most bytes that a request with these headers may bring; 0 if it is refused.

    The request goes through the app's own checks as far as `limit_size`, and no view runs.
    """
    environ = environ | {ASKS_FOR_LIMIT: True, "wsgi.input": io.BytesIO()}
    _, _, headers = run_wsgi_app(app, environ, buffered=True)
    return int(headers.get("X-Limit", 0))


def limit_size() -> Response | None:
    """Refuse a request that is larger than its view accepts."""
    raised = view_option("max_bytes")
    usual = MAX_REQUEST_BYTES if "account" in g else MAX_PUBLIC_BYTES
    limit = raised if isinstance(raised, int) else usual
    request.max_content_length = request.max_form_memory_size = limit
    if raised:
        request.max_form_parts = MAX_UPLOAD_PARTS
    if (request.content_length or 0) > limit:
        abort(413)
    return Response(headers={"X-Limit": str(limit)}) if ASKS_FOR_LIMIT in request.environ else None


def check_host() -> None:
    """Refuse an unknown host name, which another site may have pointed at this server."""
    config = g.store.config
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
