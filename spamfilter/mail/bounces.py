"""Bounces: which message one returns, and whom that message was for."""

import re
from typing import NamedTuple

from spamfilter.mail.domains import ascii_domain
from spamfilter.mail.message import Message

MAX_SEARCHED_BYTES = 100_000
MAX_DOMAINS = 10

_DAEMON = re.compile(r"(?i)mailer-daemon|postmaster@")
_VALUE = rb":(.{0,2000}(?:\n[ \t].{0,2000}){0,20})"
_MESSAGE_ID = re.compile(rb"(?im)^[ >]{0,8}(?:original-)?message-id:\s{0,20}<([^<>]{1,998})>")
_RECIPIENTS = re.compile(rb"(?im)^[ >]{0,8}(?:(?:final|original)-recipient|to|cc)" + _VALUE)
_DOMAIN = re.compile(rb"@([\w.\x80-\xff-]{1,253})")


class Returned(NamedTuple):
    """What a bounce says of the message that it returns."""

    message_ids: list[bytes]
    domains: list[str]  # of its recipients


def is_bounce(message: Message) -> bool:
    """Return whether a message has the form of a mail server's report on other mail."""
    return (
        message.parts[0].content_type == "multipart/report"
        or message.header("return-path") == "<>"
        or bool(message.values("x-failed-recipients") or _DAEMON.search(message.sender[:500]))
    )


def returned_by(message: Message) -> Returned:
    """Return what a bounce returns, as an attached message or header, or within its text."""
    if not is_bounce(message):
        return Returned([], [])
    root = message.parts[0]
    text = message.text[:MAX_SEARCHED_BYTES].encode()
    body = b"\n".join((root.raw[root.start : root.start + MAX_SEARCHED_BYTES], text))
    recipients = b" ".join(message.values("x-failed-recipients") + _RECIPIENTS.findall(body))
    found = list(dict.fromkeys(_DOMAIN.findall(recipients)))[:MAX_DOMAINS]
    domains = (ascii_domain(domain.decode(errors="ignore").lower()) for domain in found)
    return Returned(
        _MESSAGE_ID.findall(body), [d for d in domains if d.isprintable() and " " not in d]
    )
