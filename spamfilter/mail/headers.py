"""Finding a header block and reading its fields."""

import binascii
import codecs
import re
from itertools import groupby, islice
from typing import NamedTuple
from urllib.parse import unquote_to_bytes

from spamfilter.mail.encodings import decode_base64, decode_runs, decode_text
from spamfilter.mail.limits import MAX_FIELD_BYTES, MAX_FIELDS

Field = tuple[str, bytes]

_NAME = rb"[!-9;-~]{1,100}+"
_NEXT_FIELD = re.compile(rb"\n(%b) ?:" % _NAME)
_FIELD_LINE = rb"(?:%b ?:|[ \t]).*+\n?" % _NAME
# Before Python 3.11.5, a group that repeats possessively works only if it is atomic: (?>...)*+.
# The pattern's group matches if a header has too many lines to be read one by one.
_FIELD_LINES = re.compile(
    rb"(?![ \t])(?>%b){0,%d}+(%b)?" % (_FIELD_LINE, 2 * MAX_FIELDS, _FIELD_LINE)
)
# Verdict headers above a lone Subject line must not change how the message is read.
_SUBJECT_LINE = re.compile(rb"(?>(?i:x-spam-).*+\n(?>[ \t].*+\n)*+)*+Subject:.*\n")
_BLANK_LINE = re.compile(rb"\r*\n")
_COMMON_FIELD = (
    rb"(?i:from|to|cc|subject|date|received|return-path|delivered-to|message-id|reply-to|sender"
    rb"|status|mime-version|authentication-results|(?:x|content|list)-[a-z0-9-]{1,90}):"
)
_GAP = re.compile(rb"\n\r?\n")
_SEPARATOR = re.compile(
    rb">?From (?:-|\S+@\S+|[^\n]{0,200}?\d:\d\d|(?=[^\n:]*\n%b))[^\n]*\n" % _COMMON_FIELD
)
_STARTS_AS_MAIL = re.compile(_COMMON_FIELD)
_GOES_ON_AS_MAIL = re.compile(rb"\n" + _COMMON_FIELD)
_STRAY_LINES = re.compile(rb"(?:[^\r\n][^\n]{0,998}\n){1,3}?(?=%b)" % _COMMON_FIELD)
_MAX_STRAY_RUNS = 5
_MAX_HEADER_SEARCH_BYTES = 64 * 1024

_ENCODED_WORD = re.compile(rb"=\?([^?\s]{1,60})\?([bBqQ])\?([^?]*)\?=")
_PARAMETER = re.compile(rb'[;\s]([\w*.-]{1,60})\s*=\s*(?:"((?:\\.|[^"\\])*)"?|([^;\n]*))')
_LAST_COMMENT = re.compile(rb"\s\([^()]*\)\s*\Z")
_ESCAPED = re.compile(rb'\\(["\\])')
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


class HeaderBlock(NamedTuple):
    """Where a header lies: the fields are raw[start:end], and the body begins at `body`.

    `body` equals `end` where no blank line follows the fields.
    """

    start: int
    end: int
    body: int


def find_header_block(raw: bytes, start: int = 0, stop: int | None = None) -> HeaderBlock:
    """Locate the header of the message or part in raw[start:stop], past a BOM or mbox separator."""
    stop = len(raw) if stop is None else stop
    if raw.startswith(codecs.BOM_UTF8, start, stop):
        start += len(codecs.BOM_UTF8)
    if separator := _SEPARATOR.match(raw, start, min(stop, start + 1000)):
        start = separator.end()
    lines = _FIELD_LINES.match(raw, start, stop)
    end = lines.end() if lines else start
    # Text such as "Note: call me" only looks like a header.
    if not (_STARTS_AS_MAIL.match(raw, start, end) or _GOES_ON_AS_MAIL.search(raw, start, end)):
        end = start
    elif lines and lines[1]:
        gap = _GAP.search(raw, end - 1, stop)
        end = gap.start() + 1 if gap else stop
    else:
        end = _past_stray_lines(raw, end, stop)
    blank = _BLANK_LINE.match(raw, end, stop)
    if blank:
        return HeaderBlock(start, end, blank.end())
    # Text may follow a lone subject at once, and its first lines may look like fields.
    subject = None if lines and lines[1] else _SUBJECT_LINE.match(raw, start, end)
    if subject and not _GOES_ON_AS_MAIL.search(raw, subject.end() - 1, end):
        end = subject.end()
    return HeaderBlock(start, end, end)


def _past_stray_lines(raw: bytes, end: int, stop: int) -> int:
    """Return the header's end, past badly folded lines if it goes on to a proper blank line."""
    position = end
    for _ in range(_MAX_STRAY_RUNS):
        stray = _STRAY_LINES.match(raw, position, stop)
        lines = stray and _FIELD_LINES.match(raw, stray.end(), stop)
        if not lines:
            break
        position = lines.end()
        if _BLANK_LINE.match(raw, position, stop):
            return position
    return end


def read_fields(raw: bytes, block: HeaderBlock) -> tuple[list[Field], bool]:
    """Return each field's lower-case name and raw value, and whether a limit cut any short."""
    pieces = _NEXT_FIELD.split(b"\n" + raw[block.start : block.end], MAX_FIELDS + 1)
    names, values = pieces[1::2], pieces[2::2]
    fields = [
        (name.lower().decode(), value[:MAX_FIELD_BYTES])
        for name, value in islice(zip(names, values, strict=True), MAX_FIELDS)
    ]
    return fields, len(names) > MAX_FIELDS or max(map(len, values), default=0) > MAX_FIELD_BYTES


def topmost_fields(raw: bytes) -> dict[str, bytes]:
    """Return the topmost field of each lower-case name, from the start of a message."""
    return dict(reversed(read_fields(raw, find_header_block(raw[:_MAX_HEADER_SEARCH_BYTES]))[0]))


def decode_header(value: bytes, charset: str = "") -> str:
    """Decode a raw value to one line. `charset` is for 8-bit bytes outside encoded words."""
    if b"=?" in value:
        # Adjacent encoded words are joined as bytes, since senders split characters across them.
        runs = groupby(_encoded_pieces(value, charset), key=lambda piece: piece[0])
        text = decode_runs([(label, b"".join(data for _, data in run)) for label, run in runs])
    elif value.isascii() and b"\x1b" not in value:  # ISO 2022 is ASCII with escapes
        text = value.decode()
    else:
        text = decode_text(value, charset)
    text = " ".join(text.split())
    return text if text.isprintable() else _CONTROL.sub("", text)


def _encoded_pieces(value: bytes, charset: str) -> list[tuple[str, bytes]]:
    pieces = []
    position = 0
    for word in _ENCODED_WORD.finditer(value):
        if (between := value[position : word.start()]).strip():
            pieces.append((charset, between))
        label, kind, data = word.groups()
        data = decode_base64(data) if kind in b"bB" else binascii.a2b_qp(data, header=True)
        pieces.append((label.partition(b"*")[0].decode("latin-1").lower(), data))
        position = word.end()
    return [*pieces, (charset, value[position:])]


def parameters(value: bytes) -> dict[str, bytes]:
    """Return the name=value pairs of a field such as Content-Type; the first of a name wins."""
    if b"=" not in value:
        return {}
    return {
        name.lower().decode(): (
            _ESCAPED.sub(rb"\1", quoted).translate(None, b"\r\n")
            if quoted
            else _LAST_COMMENT.sub(b"", bare).strip()
        )
        for name, quoted, bare in reversed(_PARAMETER.findall(value))
    }


def text_parameter(found: dict[str, bytes], name: str, charset: str = "") -> str:
    """Return a parameter as text, with its RFC 2231 sections joined and decoded."""
    if name not in " ".join(found):
        return ""
    keys = [f"{name}*"] if f"{name}*" in found else []
    while key := next(
        (key for key in (f"{name}*{len(keys)}*", f"{name}*{len(keys)}") if key in found), None
    ):
        keys.append(key)
    if not keys:
        return decode_header(found.get(name, b""), charset)
    data = b"".join(unquote_to_bytes(found[key]) if key[-1] == "*" else found[key] for key in keys)
    if keys[0][-1] == "*" and data.count(b"'") >= 2:
        label, _language, data = data.split(b"'", 2)
        return decode_header(data, label.decode("latin-1"))
    return decode_header(data, charset)


def readable(raw: bytes) -> bytes:
    """Return the message with an ASCII header and LF or CRLF line ends, however it was saved."""
    if raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raw = decode_text(raw, "utf-16").encode()
    return raw if raw.find(b"\n", 0, -1) >= 0 else raw.replace(b"\r", b"\n")
