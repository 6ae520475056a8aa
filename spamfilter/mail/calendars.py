"""The text of an invitation."""

import re
from contextlib import suppress

CALENDARS = ("text/calendar", "text/x-vcalendar", "application/ics")

_FOLD = re.compile(r"\r?\n[ \t]")
_SHOWN = re.compile(
    r"^(?:SUMMARY|LOCATION|DESCRIPTION|COMMENT|URL|X-ALT-DESC)[;:][^\r\n]*",
    re.IGNORECASE | re.MULTILINE,
)


def calendar_texts(content: str) -> list[tuple[str, bool]]:
    """Return what a calendar shows of its events: each text, and whether it is HTML.

    It is read line by line, so damage costs only its own line, and no time zone is worked out.
    """
    from icalendar.parser import Contentline

    plain: list[str] = []
    html: list[str] = []
    for line in dict.fromkeys(_SHOWN.findall(_FOLD.sub("", content))):
        name, _, value = line.partition(":")
        with suppress(ValueError):
            name, _, value = Contentline(line).parts()  # type: ignore[no-untyped-call]
        (html if name.upper().startswith("X-ALT-DESC") else plain).append(value)
    return [("\n".join(lines), lines is html) for lines in (plain, html) if lines]
