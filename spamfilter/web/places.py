"""Where in the inbox a person is. Every link and form carries it, so the server need not."""

import re
from typing import Any, NamedTuple, Self

from flask import abort, request, url_for

from spamfilter.app.inbox import lists

MAX_QUERY_LENGTH = 300

_NUMBER = re.compile(r"[0-9]{1,9}")


class Place(NamedTuple):
    """A list, a search within it, and a cursor."""

    list: str
    q: str  # a search within the list
    at: int  # the cursor, from 0

    @classmethod
    def of_request(cls) -> Self:
        """Return the place that the request carries."""
        query = request.values.get("q", "").strip()[:MAX_QUERY_LENGTH]
        name = request.values.get("list") or ("all" if query else "unsure")
        if name not in lists.LISTS:
            abort(404)
        return cls("review" if name in lists.REVIEW_LISTS else name, query, number("at") or 0)

    def url(self, message_id: int | None = None, **changes: Any) -> str:
        """Return the address of the list, or of a message in it."""
        values = {name: value for name, value in (self._asdict() | changes).items() if value}
        if message_id:
            return url_for("inbox.message", message_id=message_id, **values)
        return url_for("inbox.index", **values)


def numbers(name: str) -> list[int]:
    """Return the request's values of this name, which must be whole numbers."""
    sent = request.values.getlist(name)
    if not all(map(_NUMBER.fullmatch, sent)):
        abort(400, f"The value of {name} must be a whole number. Reload the page and try again.")
    return list(map(int, sent))


def number(name: str) -> int | None:
    """Return the request's first whole number of this name, if any."""
    return next(iter(numbers(name)), None)
