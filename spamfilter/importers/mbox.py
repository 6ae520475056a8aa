"""Splitting an mbox, block by block, whether or not its writer escaped "From " in bodies."""

import re
from collections.abc import Iterable, Iterator

from spamfilter.importers.headers import ANY_HEADER, MAIL_HEADER

# "From sender Mon Mar  2 09:00:00 2026"; Takeout puts a zone before the year.
_DATED = (
    rb"(?=.{15})(?:\S{0,300}+[ \t]{1,30}+(?:\S{1,60}+ {1,9}+){0,3}?)?"
    rb"\w{3},? +(?:\w{3} +\d\d?|\d\d? \w{3} \d{4}) +\d\d?:\d\d[^\n]{0,60}+\n"
)
# "From ", "From -" or "From sender", perhaps with a date in another spelling.
_LOOSE = rb"[^\s]{0,300}(?: +\d[\d./-]{5,9}[ T]\d\d?:\d\d[^\n]{0,30})?[ \r]{0,9}\n"
_AFTER_BLANK_LINE = rb"(?:(?<=\n\nFrom )|(?<=\n\r\nFrom ))"

_FIRST_SEPARATOR = re.compile(
    rb"From (?:[^\n]{0,400}\n(?=>From |%b)|(?=\S+ +\w{3} \w{3} )%b)" % (MAIL_HEADER, _DATED)
)
_SEPARATOR = re.compile(
    rb"\nFrom (?:%b(?=>From |%b)|%b(?:%b(?=%b)|(?=- |MAILER-DAEMON )%b))"
    % (_DATED, ANY_HEADER, _AFTER_BLANK_LINE, _LOOSE, MAIL_HEADER, _DATED)
)
_LOOKAHEAD = 1024  # more than a separator and the header name after it
_ESCAPED = re.compile(rb"\n>(?=>*From )")


def starts_with_separator(head: bytes) -> bool:
    """Return whether a file begins as an mbox does."""
    return _FIRST_SEPARATOR.match(head) is not None


def split(blocks: Iterable[bytes], limit: int) -> Iterator[tuple[bytes | None, bool]]:
    """Yield each message without its separator (None if over `limit`), and whether it is last."""
    blocks = iter(blocks)
    buffer = bytearray(next(blocks))
    del buffer[: buffer.find(b"\n") + 1]
    searched = 0
    too_large = False
    while True:
        block = next(blocks, None)
        buffer += block or b""
        settled = len(buffer) - (0 if block is None else _LOOKAHEAD)
        while (found := _SEPARATOR.search(buffer, searched)) and found.start() < settled:
            end = found.start() + 1
            yield None if too_large or end > limit else bytes(buffer[:end]), False
            del buffer[: found.end()]
            settled -= found.end()
            searched, too_large = 0, False
        if block is None:
            yield None if too_large or len(buffer) > limit else bytes(buffer), True
            return
        searched = max(settled, 0)
        if searched > (_LOOKAHEAD if too_large else limit):
            kept = min(searched, _LOOKAHEAD)
            del buffer[: searched - kept]
            searched, too_large = kept, True


def unescape(raw: bytes) -> bytes:
    """Take back what the mailbox added: a ">" before "From ", and the closing blank line."""
    if b">From " in raw:
        raw = _ESCAPED.sub(b"\n", raw)
    if raw.endswith(b"\r\n\r\n"):
        return raw[:-2]
    return raw[:-1] if raw.endswith(b"\n\n") else raw
