"""What is kept of a message that the owner sent. Its body only helps to tell a spam report."""

import re
from datetime import datetime
from typing import NamedTuple

from spamfilter.mail.attached import attached_messages
from spamfilter.mail.authentication import MAX_ADDRESS_LENGTH, own_message_key, parse_header
from spamfilter.mail.domains import normal_address
from spamfilter.mail.message import Message, parse

_QUOTED_OR_COMMENT = re.compile(r'"(?:\\.|[^"\\])*+"?|\([^()]*\)')
_ANGLE_ADDRESS = re.compile(r"<\s*([^\s<>@]+@[^\s<>@]+)\s*>")
_BARE_ADDRESS = re.compile(r"(?<![^\s:])[^\s<>:@]+@[^\s<>@]+")

_AUTOMATIC_FIELDS = frozenset({"x-autoreply", "x-autorespond", "x-autoresponder", "x-vacation"})
_AUTOMATIC_SUBJECT = re.compile(
    r"(?:auto(?:matic|mated)?[ -]?(?:reply|response)|auto|out of (?:the )?office(?: \w*reply)?"
    r"|automatische antwort|abwesenheitsnotiz|réponse automatique|respuesta automática"
    r"|risposta automatica|automatisch antwoord) ?:|unsubscribe\b",
    re.IGNORECASE,
)
_FORWARDED = re.compile(r"(?:\[?(?:fwd?|wg|tr|rv|enc) ?: ?)+", re.IGNORECASE)
_NOTE_LENGTH = 200  # A forward's sender says what it is within this many characters.
_ABOUT_SPAM = re.compile(r"\b(?:spam|phish(?:ing)?|junk|scam|abuse)\b", re.IGNORECASE)
_REPORT_SUBJECT = re.compile(r"\W*(?:spam|phishing|abuse) (?:report|complaint)\b", re.IGNORECASE)
_REPORT_DESK = re.compile(
    r"(?:.*[._+-])?(?:report)?(?:abuse|spam|phish(?:ing)?|junk|spoof)(?:[._+-][^@]*)?@"
    r"|.*[@.](?:spamcop\.net|phishing\.gov\.uk|apwg\.org)$"
)
_DESK_FOR_FORWARDS = re.compile(r"(?:postmaster|reports?|security|fraud|scams?)@")


class SentMessage(NamedTuple):
    """Who wrote to whom, when, and the key of the Message-ID that replies will name."""

    author: str
    recipients: tuple[str, ...]
    key: str
    sent_at: datetime | None
    forwarded_subject: str = ""  # of the message that it forwards; never stored

    def author_only(self) -> "SentMessage":
        """Return it as a message that makes no correspondent."""
        return SentMessage(self.author, (), "", None)


def read_sent(raw: bytes) -> SentMessage:
    """Read a sent message or its header. Automatic mail and spam reports give only their author."""
    message = parse_header(raw)
    author = normal_address(message.sender_address)
    fields = (value for name, value in message.fields if name in ("to", "cc", "bcc"))
    recipients = tuple(dict.fromkeys(found for value in fields for found in _addresses(value)))
    message_id = next((value for name, value in message.fields if name == "message-id"), b"")
    prefix = _FORWARDED.match(message.subject)
    forwarded = message.subject[prefix.end() :] if prefix else ""
    sent = SentMessage(author, recipients, own_message_key(message_id), message.arrived, forwarded)
    if _is_automatic(message) or _is_spam_report(raw, message.subject, recipients):
        return sent.author_only()
    return sent


def _addresses(value: bytes) -> list[str]:
    """Return the addresses in a field, but none that is only a display name."""
    text = _QUOTED_OR_COMMENT.sub(" ", value.decode(errors="replace").lower())
    found = [
        address.strip("'")
        for item in re.split("[,;]", text)
        for address in _ANGLE_ADDRESS.findall(item) or _BARE_ADDRESS.findall(item)
    ]
    usable = (a for a in found if len(a) <= MAX_ADDRESS_LENGTH and a.isprintable())
    return list(filter(None, map(normal_address, usable)))


def _is_automatic(message: Message) -> bool:
    """Return whether a program wrote it: an absence notice, a receipt or an unsubscribe request."""
    return bool(
        not re.match(r"no\b|$", message.header("auto-submitted").lower())
        or message.header("precedence").lower() in ("auto_reply", "bulk", "junk")
        or any(name in _AUTOMATIC_FIELDS for name, _ in message.fields)
        or message.header("content-type").lower().startswith("multipart/report")
        or _AUTOMATIC_SUBJECT.match(message.subject)
    )


def _is_spam_report(raw: bytes, subject: str, recipients: tuple[str, ...]) -> bool:
    """Return whether it goes to a desk for spam, attaches mail, or forwards what it calls spam."""
    if any(map(_REPORT_DESK.match, recipients)) or _REPORT_SUBJECT.match(subject):
        return True
    if any(attached_messages(raw)):
        return True
    return bool(_FORWARDED.match(subject)) and (
        any(map(_DESK_FOR_FORWARDS.match, recipients))
        or bool(_ABOUT_SPAM.search(f"{subject} {parse(raw).text[:_NOTE_LENGTH]}"))
    )
