"""The MIME tree. Parts are offsets into the message, so nothing large is copied.

The standard library's parser is not used. This one searches for boundaries instead of going line by
line, which is 2.4 times as fast as `compat32` on the spamassassin corpus, and it stops at the
limits, where `email` takes quadratic time on a long header and overflows the stack on deep nesting.
tests/mail/test_against_email.py checks that both find the same parts.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from spamfilter.mail import limits
from spamfilter.mail.encodings import TRANSFER_ENCODINGS, decode_transfer
from spamfilter.mail.headers import (
    Field,
    find_header_block,
    parameters,
    read_fields,
    text_parameter,
)

_CONTENT_TYPE = re.compile(rb"\s*([\w.+-]{1,40}/[\w.+-]{1,80})")
_FIRST_WORD = re.compile(rb"[\w-]{1,40}")
_REST_OF_DELIMITER = re.compile(rb"(--)?[ \t\r]*+(?:\n|\Z)")
_MAX_NEAR_DELIMITERS = 20 * limits.MAX_PARTS
# These charsets are not used for headers: they garble ASCII, or define no other bytes.
_NOT_FOR_HEADERS = (
    *("utf-7", "utf-16", "utf-32", "utf7", "utf16", "utf32"),
    *("ucs", "unicode", "csunicode", "hz", "iso-10646", "us-ascii"),
)
EMBEDDED_MESSAGES = ("message/rfc822", "message/global")


class Part(NamedTuple):
    """What a part's header says about the body in raw[start:stop]."""

    fields: list[Field]
    content_type: str
    parameters: dict[str, bytes]
    charset: str
    encoding: str
    name: str
    is_attached: bool
    raw: bytes
    start: int
    stop: int

    @property
    def is_encoded(self) -> bool:
        """Whether its body must be decoded. Some programs say base64 of a message that is not."""
        if self.encoding == "base64" and self.content_type in EMBEDDED_MESSAGES:
            return b":" not in self.raw[self.start : min(self.stop, self.start + 80)]
        return self.encoding in TRANSFER_ENCODINGS

    def content(self) -> bytes:
        """Return its body's decoded bytes."""
        body = self.raw[self.start : self.stop]
        return decode_transfer(body, self.encoding) if self.is_encoded else body


def _first_word(value: bytes) -> str:
    word = _FIRST_WORD.search(value)
    return word[0].lower().decode() if word else ""


class Structure:
    """One reading of how a message's parts nest, within the limits."""

    def __init__(self) -> None:
        # Programs that put raw 8-bit text in a header write it in the body's charset.
        self.header_charset = ""
        self.parts: list[Part] = []  # the caller adds each part that it visits
        self.limits_passed: set[str] = set()
        self._header_left = limits.MAX_PART_HEADER_BYTES
        self._near_delimiters_left = _MAX_NEAR_DELIMITERS
        self._search_left = limits.MAX_SEARCHED_BYTES

    def root(self, raw: bytes) -> Part:
        """Read the header of a whole message."""
        return self.part_at(raw, 0, len(raw))

    def children(self, part: Part) -> Iterator[Part]:
        """Yield the parts of a multipart, until a limit is passed."""
        default = "message/rfc822" if part.content_type == "multipart/digest" else "text/plain"
        for start, stop in self._sections(part):
            if len(self.parts) > limits.MAX_PARTS or self._header_left < 0:
                self.limits_passed.add("parts")
                return
            yield self.part_at(part.raw, start, stop, default)

    def _sections(self, part: Part) -> Iterator[tuple[int, int]]:
        """Yield the spans between delimiter lines. The closing delimiter may be missing."""
        boundary = part.parameters.get("boundary", b"").strip()
        boundary = boundary or text_parameter(part.parameters, "boundary").encode()
        delimiter = b"\n--" + boundary
        raw, start, position = part.raw, None, max(part.start - 1, 0)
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
            if rest[1]:
                return
            start = rest.end()
        if start is not None:
            yield start, part.stop

    def part_at(self, raw: bytes, start: int, stop: int, default: str = "text/plain") -> Part:
        """Read the header of the part in raw[start:stop]. `default` is its type if it has none."""
        block = find_header_block(raw, start, stop)
        fields, was_cut = read_fields(raw, block)
        if was_cut:
            self.limits_passed.add("header")
        if self.parts:
            self._header_left -= sum(len(name) + len(value) for name, value in fields)
        topmost = dict(reversed(fields))
        declared = _CONTENT_TYPE.match(topmost.get("content-type", b""))
        found = parameters(topmost.get("content-type", b""))
        charset = _first_word(found.get("charset", b""))
        self.note_charset(charset)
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
            raw=raw,
            start=block.body,
            stop=stop,
        )

    def note_charset(self, charset: str) -> None:
        """Use the first suitable charset that a part declares for the header's raw bytes too."""
        if not self.header_charset and not charset.startswith(_NOT_FOR_HEADERS):
            self.header_charset = charset
