"""A message as the server describes it, and as it sends it."""

import hashlib
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any, NamedTuple, Self

from spamfilter.mail import identity_of
from spamfilter.mail.headers import topmost_fields
from spamfilter.terms import now

FINGERPRINT_FIELDS = ("message-id", "received", "date", "from", "subject")
FINGERPRINT = f"BODY.PEEK[HEADER.FIELDS ({' '.join(FINGERPRINT_FIELDS).upper()})]"


class MessageInfo(NamedTuple):
    """What the server says of a message without sending it. It sorts by arrival."""

    arrived: datetime
    uid: int
    size: int
    flags: frozenset[bytes]  # in lower case
    fingerprint: str  # shared by its copies: Gmail's id of it, or a hash of a few header fields
    is_distinct: bool  # no other message of its size has that fingerprint

    @classmethod
    def parse(cls, uid: int, answer: Mapping[bytes, Any]) -> Self:
        """Return what an answer to FETCH says."""
        date = answer.get(b"INTERNALDATE") or now()
        gmail_id, header = answer.get(b"X-GM-MSGID"), section_of(answer)
        return cls(
            date.replace(tzinfo=date.tzinfo or UTC),
            uid,
            answer.get(b"RFC822.SIZE") or 0,
            frozenset(f.lower() for f in answer.get(b"FLAGS", ()) if isinstance(f, bytes)),
            str(gmail_id) if gmail_id else fingerprint_of(header),
            bool(gmail_id or any(_fields(header, "message-id", "received"))),
        )


class Fetched(NamedTuple):
    """A message's bytes, with what it is known by."""

    info: MessageInfo
    raw: bytes
    identity: str  # under which the message is stored
    delivery: str  # the key of this arrival

    @classmethod
    def of(cls, info: MessageInfo, raw: bytes) -> Self:
        """Return a downloaded message. A move keeps the topmost Received; a resend has its own."""
        identity, (received,) = identity_of(raw), _fields(raw, "received")
        delivery = hashlib.sha256(identity.encode() + received).hexdigest()[:32]
        return cls(info, raw, identity, delivery)


def section_of(answer: Mapping[bytes, Any]) -> bytes:
    """Return the part of the message that an answer to FETCH holds, or nothing."""
    sections = (value for key, value in answer.items() if key.startswith(b"BODY["))
    return next((value for value in sections if isinstance(value, bytes)), b"")


def fingerprint_of(raw: bytes) -> str:
    """Return the hash of the FINGERPRINT_FIELDS of a message, or of its header."""
    return hashlib.sha256(b"\n".join(_fields(raw, *FINGERPRINT_FIELDS))).hexdigest()[:32]


def _fields(raw: bytes, *names: str) -> list[bytes]:
    """Return the topmost header field of each name, unfolded."""
    topmost = topmost_fields(raw) if raw else {}
    return [b" ".join(topmost.get(name, b"").split()) for name in names]
