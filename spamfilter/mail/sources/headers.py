"""A glance at a message's headers, without parsing it."""

import re
from functools import cache
from itertools import islice

_GLANCE_BYTES = 64 * 1024

ANY_HEADER = rb"[!-9;-~]{1,100}[ \t]?:"
MAIL_HEADER = (
    rb"(?i:from|to|cc|subject|date|received|return-path|delivered-to|reply-to|sender|message-id"
    rb"|mime-version|content-[a-z-]{1,40}|newsgroups|dkim-signature|authentication-results"
    rb"|envelope-to|x-[\w-]{1,80})[ \t]?:"
)
_ANY_HEADER = re.compile(ANY_HEADER)
_FIRST_MAIL_HEADER = re.compile(MAIL_HEADER)
_MAIL_HEADERS = re.compile(rb"^" + MAIL_HEADER, re.MULTILINE)
_BLANK_LINE = re.compile(rb"\n\r?\n")


def header_block(raw: bytes) -> bytes:
    if raw.startswith((b"\n", b"\r\n")):
        return b""
    end = _BLANK_LINE.search(raw, 0, _GLANCE_BYTES)
    return raw[: end.start() if end else _GLANCE_BYTES]


def starts_with_headers(raw: bytes, at_least: int = 1) -> bool:
    """Whether these are mail's headers, and not just text such as "Winner: call now"."""
    if at_least == 1 and _FIRST_MAIL_HEADER.match(raw):
        return True
    if not _ANY_HEADER.match(raw):
        return False
    return len(list(islice(_MAIL_HEADERS.finditer(header_block(raw)), at_least))) == at_least


def header(block: bytes, name: str) -> str | None:
    """The topmost header of that name in a header block, unfolded."""
    found = _pattern(name).search(b"\n" + block)
    return " ".join(found[1].decode(errors="replace").split()) if found else None


@cache
def _pattern(name: str) -> re.Pattern[bytes]:
    return re.compile(rb"\n(?i:%b):(.*(?:\n[ \t].*)*)" % name.encode())
