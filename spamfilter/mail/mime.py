"""The MIME tree. Parts are offsets into the message, so nothing large is copied."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from spamfilter.mail import limits
from spamfilter.mail.encodings import declared_charset, decode_text, decode_transfer, split_footer
from spamfilter.mail.headers import (
    Field,
    find_header_block,
    parameters,
    read_fields,
    text_parameter,
)

_CONTENT_TYPE = re.compile(rb"\s*([\w.+-]{1,40}/[\w.+-]{1,80})")
_FIRST_WORD = re.compile(rb"[\w-]{1,40}")
_REST_OF_DELIMITER = re.compile(rb"--|[ \t\r]{0,200}(?:\n|\Z)")
_MAX_NEAR_DELIMITERS = 20 * limits.MAX_PARTS
_FLOWED_BREAK = re.compile(r" \r?\n")
# These would garble ASCII, or say no more than UTF-8 does.
_NOT_FOR_HEADERS = ("utf", "ucs", "unicode", "csunicode", "hz", "iso-10646", "us-ascii")
_EMBEDDED_MESSAGES = ("message/rfc822", "message/global")
_SHOWN_AS_TEXT = ("text/plain", "text/html", "text/enriched", "message/delivery-status")


@dataclass(frozen=True)
class Attachment:
    """A part that is not shown as text. `name` is the sender's, and may be empty."""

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


class Part(NamedTuple):
    """What a part's header says about the body in raw[start:stop]."""

    fields: list[Field]
    content_type: str
    parameters: dict[str, bytes]
    charset: str
    encoding: str
    name: str
    is_attached: bool
    start: int
    stop: int


def _first_word(value: bytes) -> str:
    word = _FIRST_WORD.search(value)
    return word[0].lower().decode() if word else ""


class Walk:
    """One reading of a message's parts, within the limits."""

    def __init__(self, raw: bytes) -> None:
        # Programs that put raw 8-bit text in a header write it in the body's charset.
        self.header_charset = ""
        self.parts: list[Part] = []
        self.attachments: list[Attachment] = []
        self.limits_passed: set[str] = set()
        self._raw = raw
        self._source_left = limits.MAX_SOURCE_BYTES
        self._header_left = limits.MAX_PART_HEADER_BYTES
        self._near_delimiters_left = _MAX_NEAR_DELIMITERS
        self._search_left = limits.MAX_SEARCHED_BYTES

    def texts(self, part: Part, depth: int = 0) -> list[Text]:
        """Return what a mail program shows of this part, in order."""
        self.parts.append(part)
        if depth > limits.MAX_MIME_DEPTH:
            self.limits_passed.add("depth")
            return []
        if part.content_type.startswith("multipart/"):
            return self._multipart(part, depth)
        shown = part.content_type in _SHOWN_AS_TEXT and not part.is_attached
        if part.name or not shown:
            span = slice(part.start, part.stop)
            self.attachments.append(
                Attachment(part.name, part.content_type, part.encoding, self._raw, span)
            )
        if part.content_type in _EMBEDDED_MESSAGES and part.encoding != "base64":
            return self.texts(self.part_at(part.start, part.stop), depth + 1)
        return self._decode(part) if shown else []

    def _multipart(self, part: Part, depth: int) -> list[Text]:
        default = "message/rfc822" if part.content_type == "multipart/digest" else "text/plain"
        children = []
        for start, stop in self._sections(part):
            if len(self.parts) > limits.MAX_PARTS or self._header_left < 0:
                self.limits_passed.add("parts")
                break
            children.append(self.texts(self.part_at(start, stop, default), depth + 1))
        if not children:
            return self._decode(part)
        if part.content_type == "multipart/alternative":
            # Readers are shown the richest version; the others are free for a spammer to stuff.
            shown = [texts for texts in children if any(text.content.strip() for text in texts)]
            rich = [texts for texts in shown if any(text.is_html for text in texts)]
            return (rich or shown or children)[-1]
        return [text for texts in children for text in texts]

    def _sections(self, part: Part) -> Iterator[tuple[int, int]]:
        """Yield the spans between delimiter lines. The closing delimiter may be missing."""
        boundary = part.parameters.get("boundary", b"").strip()
        boundary = boundary or text_parameter(part.parameters, "boundary").encode()
        delimiter = b"\n--" + boundary
        raw, start, position = self._raw, None, max(part.start - 1, 0)
        end = min(part.stop, part.start + max(self._search_left, limits.MAX_SOURCE_BYTES))
        self._search_left -= end - part.start
        if end < part.stop:
            self.limits_passed.add("depth")
        while boundary and (found := raw.find(delimiter, position, end)) >= 0:
            position = found + len(delimiter)
            rest = _REST_OF_DELIMITER.match(raw, position, part.stop)
            if not rest:
                self._near_delimiters_left -= 1
                if self._near_delimiters_left < 0:
                    self.limits_passed.add("parts")
                    break
                continue
            if start is not None:
                line_end = found - 1 if raw[found - 1] == ord("\r") else found
                yield start, max(start, line_end)
            if rest[0] == b"--":
                return
            start = rest.end()
        if start is not None:
            yield start, part.stop

    def part_at(self, start: int, stop: int, default: str = "text/plain") -> Part:
        """Read the header of the part in raw[start:stop]. `default` is its type if it has none."""
        block = find_header_block(self._raw, start, stop)
        fields, was_cut = read_fields(self._raw, block)
        if was_cut:
            self.limits_passed.add("header")
        if self.parts:
            self._header_left -= sum(len(name) + len(value) for name, value in fields)
        topmost = dict(reversed(fields))
        declared = _CONTENT_TYPE.match(topmost.get("content-type", b""))
        found = parameters(topmost.get("content-type", b""))
        charset = _first_word(found.get("charset", b""))
        if charset and not self.header_charset:
            self.header_charset = "utf-8" if charset.startswith(_NOT_FOR_HEADERS) else charset
        disposition = topmost.get("content-disposition", b"")
        name = text_parameter(parameters(disposition), "filename", self.header_charset)
        return Part(
            fields=fields,
            content_type=declared[1].lower().decode() if declared else default,
            parameters=found,
            charset=charset,
            encoding=_first_word(topmost.get("content-transfer-encoding", b"")),
            name=name or text_parameter(found, "name", self.header_charset),
            is_attached=_first_word(disposition) == "attachment",
            start=block.body,
            stop=stop,
        )

    def _decode(self, part: Part) -> list[Text]:
        if part.stop - part.start > self._source_left:
            self.limits_passed.add("text")
        data = self._raw[part.start : min(part.stop, part.start + self._source_left)]
        self._source_left -= len(data)
        data, footer = split_footer(data) if part.encoding == "base64" else (data, b"")
        data, is_html = decode_transfer(data, part.encoding), part.content_type == "text/html"
        content = decode_text(data, part.charset or (declared_charset(data) if is_html else ""))
        if part.parameters.get("delsp", b"").lower() == b"yes":
            content = _FLOWED_BREAK.sub("", content)
        contents = [content, decode_text(footer, part.charset)] if footer else [content]
        return [Text(content, is_html) for content in contents]
