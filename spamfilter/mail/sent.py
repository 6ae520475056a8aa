"""What is kept of a message that the owner sent. Its body only tells what earns no trust."""

import re
from datetime import datetime
from typing import NamedTuple

from spamfilter.mail.attached import attached_messages
from spamfilter.mail.authentication import MAX_ADDRESS_LENGTH, own_message_key
from spamfilter.mail.domains import normal_address
from spamfilter.mail.message import Message, parse, unquoted
from spamfilter.mail.mime import Part

_QUOTED_OR_COMMENT = re.compile(r'"(?>\\.|[^"\\])*+"?|\([^()]*\)')
_ANGLE_ADDRESS = re.compile(r"<\s*([^\s<>@]+@[^\s<>@]+)\s*>")
_BARE_ADDRESS = re.compile(r"(?<![^\s:])[^\s<>:@]+@[^\s<>@]+")

_AUTOMATIC_FIELDS = frozenset({"x-autoreply", "x-autorespond", "x-autoresponder", "x-vacation"})
_AUTOMATIC_SUBJECT = re.compile(
    r"(?:auto(?:matic|mated)?[ -]?(?:reply|response)|auto|out of (?:the )?office(?: \w*reply)?"
    r"|automatische antwort|abwesenheitsnotiz|réponse automatique|respuesta automática"
    r"|risposta automatica|automatisch antwoord"
    # A calendar's answers to an invitation begin with these.
    r"|accepted|declined|tentative(?:ly accepted)?|new time proposed|meeting forward notification"
    r"|invitation (?:accepted|declined)|zugesagt|angenommen|abgelehnt|abgesagt|mit vorbehalt"
    r"|acceptée?|refusée?|provisoire|aceptad[oa]|rechazad[oa]|accettat[oa]|rifiutat[oa]"
    r"|geaccepteerd|geweigerd|aceito|recusado)\s?:|unsubscribe\b",
    re.IGNORECASE,
)
_CALENDAR_ANSWER = re.compile(rb"(?im)^METHOD:(?:REPLY|COUNTER)")
# A filter that passes mail on leaves its From as it was, and adds one of these.
_REDIRECT_FIELDS = ("x-forwarded-to", "x-sieve-redirected-from", "x-ms-exchange-forwardingloop")
_QUOTATION = re.compile(r"(?m)^[ \t]{0,8}(?:>|--|__|\w{2,8} ?: .{0,200}@)")
_POLITE = r"(?>\W|please|pls|kindly|hi|hello|no|thanks|thank you|bitte|merci|por favor)*+"
_OPT_OUT = re.compile(
    rf"{_POLITE}(?:(?:i (?:want|wish|would like) to )?(?:unsubscribe|opt[ -]?out)\b"
    r"|(?:remove|delete|take) (?:me|us|my (?:e-?mail|address|name))\b[^\n]{0,40}\b(?:list|database)"
    r"|(?:stop|do not|don.t|quit) (?:e-?mail|mail|contact|spamm?)(?:ing)? (?:me|us)\b"
    r"|(?:stop|remove(?: me)?|abmelden|abbestellen|austragen|(?:se |me )?désabonner|désinscri\w+"
    r"|darme de baja|uitschrijven|afmelden|disiscrivimi|descadastrar)(?:\W|please|thanks)*$)",
    re.IGNORECASE | re.MULTILINE,
)
_NOTE_LENGTH = 200  # A forward's sender says what it is within this many characters.
_FORWARD_LENGTH = 2000  # and the forwarded message's From line stands within this many
_FORWARDED_FROM = re.compile(r"(?m)^\W{0,8}(?:from|von|de|da|van) ?:.{0,200}?([\w.+-]+@[\w.-]+\w)")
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
    """Read a sent message, or its start. Automatic mail and spam reports give only their author.

    Of a redirected message the owner wrote only the Resent- fields.
    """
    message = parse(raw)
    is_redirect = any(name.startswith("resent-") for name, _ in message.fields)
    if not is_redirect and any(map(message.values, _REDIRECT_FIELDS)):
        return SentMessage("", (), "", None)
    own = "resent-" if is_redirect else ""
    forwarded = message.forwarded_subject or (message.subject if is_redirect else "")
    # Outlook forwards an invitation in its organiser's name.
    author = (forwarded and message.address(f"{own}sender")) or message.address(f"{own}from")
    fields = (value for name in ("to", "cc", "bcc") for value in message.values(own + name))
    recipients = tuple(dict.fromkeys(found for value in fields for found in _addresses(value)))
    if is_redirect:  # Whoever replies answers its first author, and names the first Message-ID.
        sent = SentMessage(normal_address(author), recipients, "", None, forwarded)
    else:
        key = own_message_key(b"".join(message.values("message-id")[:1]))
        sent = SentMessage(normal_address(author), recipients, key, message.arrived, forwarded)
    if _is_automatic(message) or _opts_out(message) or _is_spam_report(raw, message, sent):
        return sent.author_only()
    return sent


def _addresses(value: bytes) -> list[str]:
    """Return the addresses in a field, but none that is only a display name."""
    text = _QUOTED_OR_COMMENT.sub(" ", unquoted(value).decode(errors="replace").lower())
    found = [
        address.strip("'")
        for item in re.split("[,;]", text)
        for address in _ANGLE_ADDRESS.findall(item) or _BARE_ADDRESS.findall(item)
    ]
    usable = (a for a in found if len(a) <= MAX_ADDRESS_LENGTH and a.isprintable())
    return list(filter(None, map(normal_address, usable)))


def _is_automatic(message: Message) -> bool:
    """Return whether a program wrote it: an absence notice, a receipt or a calendar's answer."""
    return bool(
        not re.match(r"no\b|$", message.header("auto-submitted").lower())
        or message.header("precedence").lower() in ("auto_reply", "bulk", "junk")
        or any(name in _AUTOMATIC_FIELDS for name, _ in message.fields)
        or message.header("content-type").lower().startswith("multipart/report")
        or _AUTOMATIC_SUBJECT.match(message.subject)
        or any(map(_answers_invitation, message.parts))
    )


def _answers_invitation(part: Part) -> bool:
    if part.content_type not in ("text/calendar", "application/ics"):
        return False
    method = b"METHOD:" + part.parameters.get("method", b"")
    return bool(_CALENDAR_ANSWER.match(method) or _CALENDAR_ANSWER.search(part.content()))


def _opts_out(message: Message) -> bool:
    """Return whether its own text or its subject begins by asking for no more mail."""
    note = _QUOTATION.split(message.text[:_NOTE_LENGTH], 1)[0]
    return bool(_OPT_OUT.match(note) or _OPT_OUT.match(message.subject[:_NOTE_LENGTH]))


def _is_spam_report(raw: bytes, message: Message, sent: SentMessage) -> bool:
    """Return whether it goes to a desk for spam, attaches mail, or forwards what it calls spam.

    A forward that goes to the forwarded message's own author is a complaint too.
    """
    if any(map(_REPORT_DESK.match, sent.recipients)) or _REPORT_SUBJECT.match(message.subject):
        return True
    if any(attached_messages(raw)):
        return True
    if not sent.forwarded_subject:
        return False
    authors = _FORWARDED_FROM.findall(message.text[:_FORWARD_LENGTH].lower())[:1]
    return (
        any(map(_DESK_FOR_FORWARDS.match, sent.recipients))
        or any(normal_address(author) in sent.recipients for author in authors)
        or bool(_ABOUT_SPAM.search(f"{message.subject} {message.text[:_NOTE_LENGTH]}"))
    )
