"""A message as its reader sees it."""

import re
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cached_property

from spamfilter.mail.body import Attachment, BodyReader, Text
from spamfilter.mail.direction import in_reading_order
from spamfilter.mail.files.reader import File, read_files
from spamfilter.mail.headers import Field, decode_header, readable
from spamfilter.mail.html.complexity import is_too_nested
from spamfilter.mail.html.text import HtmlReader, Link
from spamfilter.mail.limits import MAX_TEXT_CHARACTERS
from spamfilter.mail.mime import Part

_QUOTED_OR_COMMENT = re.compile(rb'"[^"]*"|\([^()]*\)')
_ANGLE_ADDRESS = re.compile(rb"<([^<>]*)>")
_BARE_ADDRESS = re.compile(rb"(?<![^\s<>,;:])[^\s<>,;:@]+@[^\s<>,;]+")
# The second group is set where the quoted text is part of an address, and not a display name.
_QUOTED_LOCAL_PART = re.compile(rb'\([^()]*\)|"((?>\\.|[^"\\])*+)"?(?=([\w.+-]{0,64}@)?)', re.S)
_NEEDS_QUOTES = re.compile(rb'[\s"(),:;<>@\\]')
_NAME_AND_ADDRESS = re.compile(r"(.*)<[^<>]*>|\S+@\S+ \((.+)\)")
_REPLY = re.compile(r"(?:\[[^]]{0,60}\] ?)?(?:re|aw|sv|vs|antw|odp|res|r) ?:", re.IGNORECASE)
_FORWARDED = re.compile(r"(?:\[?(?:fwd?|wg|tr|rv|enc|vb|pd|doorst) ?: ?)+", re.IGNORECASE)


@dataclass
class Message:
    """The result of `parse`. No string in it holds NUL or a lone surrogate."""

    fields: list[Field] = field(repr=False)
    charset: str
    detected_charsets: list[str]
    text: str
    html: str | None
    hidden_text: str
    links: list[Link]
    parts: list[Part]
    attachments: list[Attachment]
    limits_passed: list[str]
    # Each part that is shown, with its visible text and the attached message that it is from.
    shown: list[tuple[Text, str, Part | None]] = field(repr=False)

    def header(self, name: str) -> str:
        """Return the topmost field of this name, decoded, or "" if there is none."""
        value = self._topmost.get(name.lower())
        return decode_header(value, self.charset) if value else ""

    def values(self, name: str) -> list[bytes]:
        """Return the raw value of each field of this lower-case name, from the top."""
        if name not in self._topmost:
            return []
        return [value for its_name, value in self.fields if its_name == name]

    def address(self, name: str) -> str:
        """Return the address in the topmost field of this lower-case name, or ""."""
        return address_in(unquoted(self._topmost.get(name, b"")))

    @property
    def headers(self) -> list[tuple[str, str]]:
        """Each field's lower-case name and decoded value, from the top."""
        return [(name, decode_header(value, self.charset)) for name, value in self.fields]

    @cached_property
    def files(self) -> list[File]:
        """What can be read of its attachments."""
        return read_files(each for each in self.attachments if not each.is_unseen)

    @cached_property
    def attached(self) -> "Message":
        """The same message, with the text and links of its attachments in place of its own."""
        text = "\n".join(file.text for file in self.files if file.text)
        return replace(self, text=text, links=[link for file in self.files for link in file.links])

    @cached_property
    def subject(self) -> str:
        """The decoded Subject field, as it is read."""
        return in_reading_order(self.header("subject"))

    @cached_property
    def sender(self) -> str:
        """The decoded From field."""
        return self.header("from")

    @cached_property
    def sender_address(self) -> str:
        """The From address."""
        return self.address("from")

    @property
    def sender_name(self) -> str:
        """The display name in From as it is read, or "" if there is none."""
        found = _NAME_AND_ADDRESS.match(in_reading_order(self.sender[:500]))
        name = "".join(found.groups("")) if found else ""
        return name.replace("\\", "").strip("\"' ")

    @property
    def is_reply(self) -> bool:
        """Whether it names an earlier message, or its subject says that it answers one."""
        names_one = "in-reply-to" in self._topmost or "references" in self._topmost
        return names_one or bool(_REPLY.match(self.subject))

    @property
    def forwarded_subject(self) -> str:
        """The subject of the message that it says it forwards, or "" if it is no forward."""
        prefix = _FORWARDED.match(self.subject)
        return self.subject[prefix.end() :] or prefix[0] if prefix else ""

    @cached_property
    def arrived(self) -> datetime | None:
        """The topmost Received date, else Date, in UTC; None if unreadable or in the future."""
        received = self.header("received").rpartition(";")[2]
        return _past_date(received) or _past_date(self.header("date"))

    @cached_property
    def _topmost(self) -> dict[str, bytes]:
        return dict(reversed(self.fields))


def parse(raw: bytes) -> Message:
    """Read any bytes as a message. Damage and excess cost only the part that they touch."""
    body = BodyReader()
    root = body.root(readable(raw))
    texts = body.message_texts(root)
    passed = body.limits_passed

    page = HtmlReader()
    html = as_one_page(texts)
    pages = [text.content for text in texts if text.is_html]
    visible = [
        body.take_inline_files(page.read(content)) if is_html else content.replace("\r\n", "\n")
        for content, is_html in texts
    ]
    text = "\n".join(visible).strip()
    passed |= page.limits_passed
    # The parts are read one by one, but displayed as one.
    if html and len(texts) > 1 and (is_too_nested(html) or is_too_nested(*pages)):
        passed.add("html")
    if len(text) > MAX_TEXT_CHARACTERS:
        passed.add("text")

    return Message(
        fields=root.fields,
        charset=body.header_charset,
        detected_charsets=body.detected_charsets,
        text=in_reading_order(text[:MAX_TEXT_CHARACTERS]),
        html=None if "html" in passed else html,
        hidden_text=" ".join(page.hidden).strip()[:MAX_TEXT_CHARACTERS],
        links=page.links,
        parts=body.parts,
        attachments=body.attachments,
        limits_passed=sorted(passed),
        shown=list(zip(texts, visible, body.origins, strict=True)),
    )


def from_text(text: str) -> bytes:
    """Return plain text, such as an SMS, as a message with no header."""
    return b"\n" + text.encode(errors="replace")


def address_in(value: bytes) -> str:
    """Return a raw field's address, found before decoding so that no display name poses as it."""
    value = _QUOTED_OR_COMMENT.sub(b" ", value)
    addresses = _ANGLE_ADDRESS.findall(value)[-1:] or _BARE_ADDRESS.findall(value)
    return decode_header(addresses[0][:320]).lower() if addresses else ""


def unquoted(value: bytes) -> bytes:
    """Return a raw field with no quotes in its local parts, and %XX for what needed them."""
    return _QUOTED_LOCAL_PART.sub(_unquoted, value) if b'"' in value else value


def _unquoted(found: re.Match[bytes]) -> bytes:
    if not found[2]:
        return found[0]
    local = re.sub(rb"\\(.)", rb"\1", found[1][:64])
    return _NEEDS_QUOTES.sub(lambda special: b"%%%02x" % ord(special[0]), local) or b"%22%22"


def as_one_page(texts: list[Text]) -> str | None:
    """Return texts as one page of HTML, or None if all of them are plain."""
    if not any(text.is_html for text in texts):
        return None
    return "\n".join(
        content if is_html else f"<pre>{content.replace('&', '&amp;').replace('<', '&lt;')}</pre>"
        for content, is_html in texts
    )


def _past_date(text: str) -> datetime | None:
    from email.utils import parsedate_to_datetime

    try:
        date = parsedate_to_datetime(text[:200])
        date = date.astimezone(UTC) if date.tzinfo else date.replace(tzinfo=UTC)
    except (ValueError, OverflowError, IndexError):
        return None
    return date if date <= datetime.now(UTC) else None
