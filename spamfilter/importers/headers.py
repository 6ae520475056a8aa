"""Whether a file, or a line in an mbox, begins a message."""

import re
from itertools import islice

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


def starts_with_headers(raw: bytes, at_least: int = 1) -> bool:
    """Return whether these are mail's headers, and not just text such as "Winner: call now"."""
    if at_least == 1 and _FIRST_MAIL_HEADER.match(raw):
        return True
    if not _ANY_HEADER.match(raw):
        return False
    block = _BLANK_LINE.split(raw, 1)[0]
    return len(list(islice(_MAIL_HEADERS.finditer(block), at_least))) == at_least
