"""A message's recipients and Message-ID, as searches compare them."""

import re
from collections.abc import Iterable

from spamfilter.mail.headers import Field, decode_header

MAX_RECIPIENTS_LENGTH = 4000
MAX_HEADER_ID_LENGTH = 300

_RECIPIENT_FIELDS = ("to", "cc", "bcc", "delivered-to", "x-original-to", "x-envelope-to")
_IN_BRACKETS = re.compile(rb"<([^<>]*)>")


def recipients_in(fields: Iterable[Field]) -> str:
    """Return the fields that name recipients, as one line in lower case."""
    values = (value for name, value in fields if name in _RECIPIENT_FIELDS)
    text = decode_header(b", ".join(values)[: 2 * MAX_RECIPIENTS_LENGTH])
    return text.lower()[:MAX_RECIPIENTS_LENGTH]


def header_id_in(fields: Iterable[Field]) -> str:
    """Return the Message-ID without its brackets, or "" if there is none."""
    value = next((value for name, value in fields if name == "message-id"), b"")
    value = value[: 2 * MAX_HEADER_ID_LENGTH]
    found = _IN_BRACKETS.search(value)
    text = b"".join((found[1] if found else value).split()).decode(errors="replace")
    return (text if text.isprintable() else ascii(text)[1:-1])[:MAX_HEADER_ID_LENGTH]
