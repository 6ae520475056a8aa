"""A search as people type it, for the inbox and for the record of deliveries."""

import re
from collections import defaultdict
from contextlib import suppress
from contextvars import ContextVar
from datetime import UTC, date, datetime, time, timedelta, tzinfo

from spamfilter.errors import SpamFilterError
from spamfilter.store.lists import Search

MAX_SEARCH_TERMS = 20
OPERATORS = ("from", "to", "subject", "id", "after", "before", "on")
# The time zone whose days are meant. It is the server's, unless a door sets its reader's.
ZONE: ContextVar[tzinfo | None] = ContextVar("zone", default=None)

_CURLY_QUOTES = str.maketrans(dict.fromkeys("“”„", '"'))  # as phones type them
_ALIASES = {"message-id": "id", "msgid": "id", "recipient": "to", "since": "after", "date": "on"}
_VALUE = r'(?:"(?P<quoted>[^"]*)"|(?P<bare>\S+))'
# A known name may have a space after its colon. "Re: lunch" and "https://…" are only words.
_TERM = re.compile(
    rf"(?:(?P<known>{'|'.join([*OPERATORS, *_ALIASES])}):\s*"
    rf"|(?P<unknown>-?[a-z][a-z0-9_-]+):(?=[^\s/])|(?P<minus>-))?{_VALUE}",
    re.IGNORECASE,
)
_DATE_FORMS = ("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d.%m.%Y", "%d %b %Y", "%d %B %Y", "%d-%b-%Y")
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_DAYS_IN = {"d": 1, "w": 7, "y": 365}


def parse_query(query: str) -> Search:
    """Return what a query asks for, or raise an error that names what was not understood."""
    found: defaultdict[str, list[str]] = defaultdict(list)
    query = query.replace("\0", " ").translate(_CURLY_QUOTES)
    for term in list(_TERM.finditer(query))[:MAX_SEARCH_TERMS]:
        if term["unknown"]:
            raise SpamFilterError(
                f"There is no search operator “{term['unknown'][:30]}:”. Use "
                f"{', '.join(f'{name}:' for name in OPERATORS)} or put the text in quotes."
            )
        kind = "excluded" if term["minus"] else "word" if term["bare"] else "phrase"
        name = (term["known"] or kind).lower()
        found[_ALIASES.get(name, name)].append(term["bare"] or term["quoted"])
    days = list(map(parse_day, found["on"]))
    starts = [*map(parse_day, found["after"]), *days]
    ends = [*map(parse_day, found["before"]), *(day + timedelta(days=1) for day in days)]
    return Search(
        words=found["word"],
        phrases=found["phrase"],
        excluded=list(filter(None, found["excluded"])),
        senders=found["from"],
        subjects=found["subject"],
        recipients=[text.lower().strip("<>") for text in found["to"]],
        header_ids=[text.strip("<> ") for text in found["id"]],
        after=start_of(max(starts)) if starts else None,
        before=start_of(min(ends)) if ends else None,
    )


def parse_day(typed: str) -> date:
    """Return the day that a person means: a date, the latest such weekday, or a time ago."""
    text, today = typed.strip().lower(), datetime.now(ZONE.get()).date()
    named = {"today": 0, "yesterday": 1}
    for number, name in enumerate(_WEEKDAYS):
        named[name] = named[name[:3]] = (today.weekday() - number) % 7
    if text in named:
        return today - timedelta(days=named[text])
    candidates = []
    if ago := re.fullmatch(r"([0-9]{1,5}) ?(d|w|y|days?|weeks?|years?)", text):
        with suppress(OverflowError):
            candidates.append(today - timedelta(days=int(ago[1]) * _DAYS_IN[ago[2][0]]))
    for form in _DATE_FORMS:
        with suppress(ValueError):
            candidates.append(datetime.strptime(text, form).date())
    for day in candidates:
        if 1900 <= day.year < 3000:
            return day
    raise SpamFilterError(
        f"{typed[:30]!r} is no date that can be read in only one way. "
        "Write it as 2026-03-31, yesterday, tuesday or 7d."
    )


def start_of(day: date) -> datetime:
    """Return the midnight that begins a day."""
    # Windows knows no local time before 1970, and east of Greenwich that year starts earlier.
    zone = ZONE.get() or (UTC if day.year <= 1970 else None)
    return datetime.combine(day, time(), zone).astimezone(UTC)
