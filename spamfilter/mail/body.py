"""Which of a message's parts a mail program shows, and their text."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

from spamfilter.mail import limits
from spamfilter.mail.calendars import CALENDARS, calendar_texts
from spamfilter.mail.encodings import (
    charset_of,
    declared_charset,
    decode_text,
    decode_transfer,
    split_footer,
)
from spamfilter.mail.html.simplify import style_sheets
from spamfilter.mail.mime import EMBEDDED_MESSAGES, Part, Structure
from spamfilter.mail.plain_text import unflowed, without_inline_files
from spamfilter.mail.smime import signed_content

_SIGNED = ("application/pkcs7-mime", "application/x-pkcs7-mime")
_SHOWN_AS_TEXT = frozenset(
    """text/plain text/html text/enriched text/calendar message/feedback-report
    message/delivery-status message/global-delivery-status message/disposition-notification
    message/global-disposition-notification""".split()  # noqa: SIM905
)
_BLANKS = re.compile(rb"\s(?<!\s\s)\s{100,}+")
_MIN_SQUEEZED_BYTES = 100_000


@dataclass(frozen=True)
class Attachment:
    """A file in a message. `name` is the sender's, and may be empty."""

    name: str
    content_type: str
    _encoding: str = field(repr=False)
    _raw: bytes = field(repr=False)
    _span: slice = field(repr=False)
    charset: str = ""
    is_unseen: bool = False  # Its text is in the body already, or no mail program offers it.

    @property
    def size(self) -> int:
        """The number of its bytes, as they are encoded."""
        return len(range(len(self._raw))[self._span])

    def content(self, limit: int | None = None) -> bytes:
        """Return its decoded bytes, or those of the first `limit` encoded ones."""
        return decode_transfer(bytes(memoryview(self._raw)[self._span][:limit]), self._encoding)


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
        self.origins: list[Part | None] = []  # for each text, the attached message that it is from
        self._attached_in: dict[int, Part] = {}  # the same, by the id of a part that is shown
        self._source_left = limits.MAX_SOURCE_BYTES
        self._encoded_left = limits.MAX_ENCODED_BYTES
        self._embedded_left = limits.MAX_EMBEDDED_BYTES
        self._calendar_left = limits.MAX_CALENDAR_CHARACTERS
        self._signatures_left = limits.MAX_SIGNATURES

    def message_texts(self, root: Part) -> list[Text]:
        """Return what a mail program shows of a message, in order."""
        # Only the parts that are shown are decoded, so that no other can use up the limits.
        texts = [(text, part) for part in self._shown(root, 0) for text in self._decode(part)]
        self.origins = [self._attached_in.get(id(part)) for _, part in texts]
        return [text for text, _ in texts]

    def take_inline_files(self, text: str) -> str:
        """Return the text without the files that are written into it, which become attachments."""
        text, files = without_inline_files(text)
        for file in files:
            if len(self.attachments) < limits.MAX_PARTS:
                self.attachments.append(Attachment(*file, slice(None)))
        return text

    def _shown(self, part: Part, depth: int, is_unused: bool = False) -> list[Part]:
        """Note a part and all that is in it, and return those with text that a reader is shown."""
        self.parts.append(part)
        if depth > limits.MAX_MIME_DEPTH:
            self.limits_passed.add("depth")
            return []
        kind = part.content_type
        if kind.startswith("multipart/"):
            return self._multipart(part, depth, is_unused)
        shown = kind in _SHOWN_AS_TEXT and not (part.is_attached or is_unused)
        if part.name or not shown or kind in CALENDARS:
            span = slice(part.start, part.stop)
            is_unseen = shown or (is_unused and not (part.name or part.is_attached))
            self.attachments.append(
                Attachment(part.name, kind, part.encoding, part.raw, span, part.charset, is_unseen)
            )
        if shown:
            return [part]
        if not (inner := self._embedded(part)):
            return []
        parts = self._shown(inner, depth + 1, is_unused and not part.is_attached)
        for each in parts if kind in EMBEDDED_MESSAGES else ():
            self._attached_in.setdefault(id(each), inner)
        return parts

    def _multipart(self, part: Part, depth: int, is_unused: bool) -> list[Part]:
        is_choice = part.content_type == "multipart/alternative"
        passed, children = set(self.limits_passed), []
        parts: Iterable[Part] = self.children(part)
        root = None
        if part.content_type == "multipart/related":
            parts = list(islice(parts, max(limits.MAX_PARTS - len(self.parts) + 1, 0)))
            root = _root_of_related(part, parts)
        for child in parts:
            # An invitation's calendar is offered beside the text, and not in its place.
            if is_choice and child.content_type in CALENDARS:
                child = child._replace(is_attached=True)
            is_other = root not in (None, child.start)
            children.append(self._shown(child, depth + 1, is_unused or is_other))
        if not children:
            return [] if is_unused else [part]
        if not is_choice:
            return [each for parts in children for each in parts]
        # Readers are shown the richest version; the others are free for a spammer to stuff.
        rich = [parts for parts in children if any(p.content_type == "text/html" for p in parts)]
        if not rich and {"parts", "depth"} & (self.limits_passed - passed):
            return []  # The version that is shown lies past the limit.
        versions = [*reversed(rich), *reversed(children)]
        return next((parts for parts in versions if not all(map(_is_blank, parts))), [])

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
        stop = min(part.stop, part.start + self._encoded_left) if self._source_left else part.start
        data = part.raw[part.start : stop]
        self._encoded_left -= len(data)
        data, footer = split_footer(data) if part.encoding == "base64" else (data, b"")
        data, is_html = decode_transfer(data, part.encoding), part.content_type == "text/html"
        if len(data) > _MIN_SQUEEZED_BYTES:
            data = _BLANKS.sub(b"\n", data, limits.MAX_SOURCE_BYTES // 10)
        data, rest = data[: self._source_left], data[self._source_left :]
        self._source_left -= len(data)
        footer = footer[: self._source_left]
        self._source_left -= len(footer)
        if rest or stop < part.stop:
            self.limits_passed.add("text")
        label = part.charset or (declared_charset(data) if is_html else "")
        if (charset := charset_of(data, label)) != label:
            self.detected_charsets.append(charset)
        self.note_charset(charset)
        content = decode_text(data, charset)
        if rest and is_html:  # A style sheet past the limit may hide what lies within it.
            content = (
                style_sheets(rest.decode("latin-1"))[: limits.MAX_SOURCE_BYTES]
                + "</style>"
                + content
            )
        if part.content_type in CALENDARS:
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


def _root_of_related(related: Part, children: list[Part]) -> int | None:
    """Return where the one part that is shown starts. The others are there for it to use."""
    start = related.parameters.get("start", b"").strip(b" <>")
    texts = [child for child in children if child.content_type.startswith(("text/", "multipart/"))]
    named = [c for c in texts if dict(c.fields).get("content-id", b"").strip(b" \t\r<>") == start]
    return next((child.start for child in (named if start else []) + texts), None)


def _is_blank(part: Part) -> bool:
    """Return whether a part is short, and holds only white space."""
    return part.stop - part.start < _MIN_SQUEEZED_BYTES and not part.content().strip()
