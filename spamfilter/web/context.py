"""What every part of the web door asks about the request in hand."""

from flask import current_app, request

from spamfilter.app.accounts import Store


def store() -> Store:
    found: Store = current_app.extensions["store"]
    return found


def is_api() -> bool:
    return request.path.startswith("/api/")


def wants_json() -> bool:
    best = request.accept_mimetypes.best_match(["text/html", "application/json"])
    return is_api() or best == "application/json"


def view_option(name: str) -> object:
    """What a decorator noted on the view that will answer."""
    return getattr(current_app.view_functions.get(request.endpoint or ""), name, None)
