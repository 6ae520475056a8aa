"""What every part of the web door asks about the current request."""

from flask import current_app, request


def is_api() -> bool:
    """Return whether the request is for the JSON API."""
    return request.path.startswith("/api/")


def wants_json() -> bool:
    """Return whether the answer should be JSON, and not a page."""
    best = request.accept_mimetypes.best_match(["text/html", "application/json"])
    return is_api() or best == "application/json"


def view_option(name: str) -> object:
    """Return what a decorator noted on the view that will answer."""
    return getattr(current_app.view_functions.get(request.endpoint or ""), name, None)
