"""A search's days are those that the rows show: the browser's, which times.js puts in a cookie."""

from contextlib import suppress
from datetime import UTC, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo

from flask import Blueprint, request

from spamfilter.app.messages.query import ZONE
from spamfilter.web.context import is_api

COOKIE = "spamfilter_zone"

blueprint = Blueprint("time_zone", __name__)


@blueprint.before_app_request
def _set_zone() -> None:
    ZONE.set(None if is_api() else _browsers_zone())


@blueprint.teardown_app_request
def _clear_zone(_: BaseException | None) -> None:
    ZONE.set(None)


def _browsers_zone() -> tzinfo:
    """Return the zone by its name, else by today's offset. Without a script, rows show UTC."""
    name, _, minutes = request.cookies.get(COOKIE, "")[:80].partition("|")
    with suppress(KeyError, ValueError, OSError):
        return ZoneInfo(name)
    with suppress(ValueError, OverflowError):  # Browsers use old names that a system may lack.
        return timezone(timedelta(minutes=int(minutes)))
    return UTC
