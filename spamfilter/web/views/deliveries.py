"""The Deliveries page: what came, and why it got its verdict then."""

from collections.abc import Callable, Sequence
from functools import partial

from flask import Blueprint, g, render_template, request
from flask.typing import ResponseReturnValue

from spamfilter.app.delivery.records import has_deliveries, own_deliveries
from spamfilter.errors import SpamFilterError, StoreError
from spamfilter.web.places import MAX_QUERY_LENGTH, number

blueprint = Blueprint("deliveries", __name__)
blueprint.add_app_template_global(has_deliveries)

PAGE_SIZE = 50


@blueprint.get("/deliveries")
def page() -> ResponseReturnValue:
    """Show the account's own deliveries."""
    days = g.account.settings().record_days
    return search_page("deliveries/own.html", partial(own_deliveries, g.account), days)


def search_page(
    template: str, search: Callable[[str, int, int], Sequence[object]], days: int
) -> ResponseReturnValue:
    """Show a page of what the request's search finds, or why it cannot be made."""
    query, start = request.args.get("q", "").strip()[:MAX_QUERY_LENGTH], number("start") or 0
    show = partial(render_template, template, query=query, days=days)
    try:
        found = search(query, start, PAGE_SIZE + 1)
    except StoreError:
        raise
    except SpamFilterError as error:
        return show(error=str(error)), 400
    return show(found=found[:PAGE_SIZE], older=start + PAGE_SIZE if found[PAGE_SIZE:] else None)
