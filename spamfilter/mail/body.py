"""Which of a message's parts a mail program shows, and their text."""

from dataclasses import dataclass, field
from typing import NamedTuple

from spamfilter.mail import limits
from spamfilter.mail.calendars import calendar_texts
from spamfilter.mail.encodings import (
    charset_of,
    declared_charset,
    decode_text,
    decode_transfer,
    split_footer,
)
from spamfilter.mail.html.complexity import drop_tags
from spamfilter.mail.mime import EMBEDDED_MESSAGES, Part, Structure
from spamfilter.mail.plain_text import unflowed, without_inline_files
from spamfilter.mail.smime import signed_content

_CALENDARS = ("text/calendar", "text/x-vcalendar", "application/ics")
_SIGNED = ("application/pkcs7-mime", "application/x-pkcs7-mime")
_SHOWN_AS_TEXT = frozenset(
    """text/plain text/html text/enriched text/calendar message/feedback-report
    message/delivery-status message/global-delivery-status message/disposition-notification
    message/global-disposition-notification""".split()  # noqa: SIM905
)
_NOISE = ("text/rtf", "text/vcard", "text/x-vcard")
_MAX_BLANK_HTML_CHARACTERS = 20_000


@dataclass(frozen=True)
class Attachment:
    """A file in a message. `name` is the sender's, and may be empty."""

    name: str
    content_type: str
    _encoding: str = field(repr=False)
    _raw: bytes = field(repr=False)
    _span: slice = field(repr=False)

    def content(self) -> bytes:
        """Return its decoded bytes."""
        return decode_transfer(self._raw[self._span], self._encoding)


class Text(NamedTuple):
    """The decoded content of a part that is shown."""

    content: str
    is_html: bool


class BodyReader(Structure):
    """One reading of a message's text and attachments, within the limits."""

    def __init__(self) -> None:
        super().__init__()
        self.attachments: list[Attachment] = []
        self.detected_charsets: list[str] = []  # for text that declares no charset
        self._source_left = limits.MAX_SOURCE_BYTES
        self._embedded_left = limits.MAX_EMBEDDED_BYTES
        self._calendar_left = limits.MAX_CALENDAR_CHARACTERS
        self._signatures_left = limits.MAX_SIGNATURES
        self._spare: list[Part] = []  # text that is read only if its message has no other

    def message_texts(self, root: Part, depth: int = 0) -> list[Text]:
        """Return what a mail program shows of a message, in order."""
        outer_spare, self._spare = self._spare, []
        texts = self._texts(root, depth)
        spare, self._spare = self._spare, outer_spare
        if spare and _are_blank(texts):
            texts += dict.fromkeys(text for part in spare for text in self._decode(part))
        return texts

    def take_inline_files(self, text: str) -> str:
        """Return the text without the files that are written into it, which become attachments."""
        text, files = without_inline_files(text)
        for file in files:
            if len(self.attachments) < limits.MAX_PARTS:
                self.attachments.append(Attachment(*file, slice(None)))
        return text

    def _texts(self, part: Part, depth: int) -> list[Text]:
        self.parts.append(part)
        if depth > limits.MAX_MIME_DEPTH:
            self.limits_passed.add("depth")
            return []
        kind = part.content_type
        if kind.startswith("multipart/"):
            return self._multipart(part, depth)
        shown = kind in _SHOWN_AS_TEXT and not part.is_attached
        if part.name or not shown or kind in _CALENDARS:
            span = slice(part.start, part.stop)
            self.attachments.append(Attachment(part.name, kind, part.encoding, part.raw, span))
        if shown:
            return self._decode(part)
        if inner := self._embedded(part):
            return self.message_texts(inner, depth + 1)
        if kind in _SHOWN_AS_TEXT or kind in _CALENDARS or kind.startswith("text/"):
            self._spare += [] if kind in _NOISE else [part]
        return []

    def _multipart(self, part: Part, depth: int) -> list[Text]:
        is_choice = part.content_type == "multipart/alternative"
        children = []
        for child in self.children(part):
            # An invitation's calendar repeats the text beside it.
            if is_choice and child.content_type in _CALENDARS:
                child = child._replace(is_attached=True)
            children.append(self._texts(child, depth + 1))
        if not children:
            return self._decode(part)
        if is_choice:
            # Readers are shown the richest version; the others are free for a spammer to stuff.
            shown = [texts for texts in children if any(text.content.strip() for text in texts)]
            rich = [texts for texts in shown if any(text.is_html for text in texts)]
            return (rich or shown or children)[-1]
        return [text for texts in children for text in texts]

    def _embedded(self, part: Part) -> Part | None:
        """Return the message inside a forward or an opaque signature, or None."""
        if part.content_type in EMBEDDED_MESSAGES:
            if not part.is_encoded:
                return self.part_at(part.raw, part.start, part.stop)
            return self.root(self._unpacked(part))
        is_body = part.name.lower() == "smime.p7m"
        if not is_body and part.content_type not in _SIGNED:
            return None
        self._signatures_left -= 1
        if self._signatures_left < 0:
            self.limits_passed.add("parts")
            return None
        inner = self.root(signed_content(self._unpacked(part), limits.MAX_SIGNED_PIECES))
        # A signed document, such as contract.pdf.p7m, holds no message.
        return inner if inner.raw and (inner.fields or is_body or not part.name) else None

    def _unpacked(self, part: Part) -> bytes:
        stop = min(part.stop, part.start + self._embedded_left)
        self._embedded_left -= stop - part.start
        if stop < part.stop:
            self.limits_passed.add("depth")
        return part._replace(stop=stop).content()

    def _decode(self, part: Part) -> list[Text]:
        if part.stop - part.start > self._source_left:
            self.limits_passed.add("text")
        data = part.raw[part.start : min(part.stop, part.start + self._source_left)]
        self._source_left -= len(data)
        data, footer = split_footer(data) if part.encoding == "base64" else (data, b"")
        data, is_html = decode_transfer(data, part.encoding), part.content_type == "text/html"
        label = part.charset or (declared_charset(data) if is_html else "")
        if (charset := charset_of(data, label)) != label:
            self.detected_charsets.append(charset)
        self.note_charset(charset)
        content = decode_text(data, charset)
        if part.content_type in _CALENDARS:
            return self._calendar(content)
        if part.parameters.get("delsp", b"").lower() == b"yes":
            content = unflowed(content)
        contents = [content, decode_text(footer, part.charset)] if footer else [content]
        return [
            Text(text if is_html else self.take_inline_files(text), is_html) for text in contents
        ]

    def _calendar(self, content: str) -> list[Text]:
        if len(content) > self._calendar_left:
            self.limits_passed.add("text")
        content = content[: self._calendar_left]
        self._calendar_left -= len(content)
        return list(map(Text._make, calendar_texts(content)))


def _are_blank(texts: list[Text]) -> bool:
    """Return whether the parts hold only white space or a little markup, and so no text."""
    if sum(len(text.content) for text in texts if text.is_html) > _MAX_BLANK_HTML_CHARACTERS:
        return False
    return not any((drop_tags(text) if is_html else text).strip() for text, is_html in texts)
