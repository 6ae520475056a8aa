"""Splitting an mbox, block by block, whether or not its writer escaped "From " in bodies."""

import re
from collections.abc import Iterable, Iterator

from spamfilter.importers.headers import ANY_HEADER, MAIL_HEADER

# "From sender Mon Mar  2 09:00:00 2026". A zone may come before the year, or the year first.
_DATED = (
    rb"(?=.{15})(?:\S{0,300}+[ \t]{1,30}+(?:\S{1,60}+ {1,9}+){0,3}?)?"
    rb"\w{3},? +(?:\w{3} +\d\d?(?:,? \d{4})?|\d\d? \w{3} \d{4}) +\d\d?:\d\d[^\n]{0,100}+\n"
)
# "From ", "From -" or "From sender", perhaps with a date in another spelling or language.
_LOOSE = (
    rb"(?:[^\s]{0,300}(?: +\d[\d./-]{5,9}[ T]\d\d?:\d\d[^\n]{0,30})?[ \r]{0,9}"
    rb"|(?=- |MAILER-DAEMON |[^\s@]{1,100}+@)(?=[^\n]{0,400}?\d[:.]\d\d)[^\n]{0,500}+)\n"
)
_AFTER_BLANK_LINE = rb"(?:(?<=\n\nFrom )|(?<=\n\r\nFrom ))"

_FIRST_SEPARATOR = re.compile(
    rb"From (?:[^\n]{0,400}\n(?=>From[ :]|%b)|(?=\S+ +\w{3} \w{3} )%b)" % (MAIL_HEADER, _DATED)
)
_SEPARATOR = re.compile(
    rb"\nFrom (?:%b(?=>From |%b)|%b(?:%b(?=>From:|%b)|(?=- |MAILER-DAEMON )%b))"
    % (_DATED, ANY_HEADER, _AFTER_BLANK_LINE, _LOOSE, MAIL_HEADER, _DATED)
)
_LOOKAHEAD = 1024  # This is longer than a separator and the header name after it.
_ESCAPED = re.compile(rb"\n>(?=>*From )")
# imap-backup escapes every line that begins with "From", even the header field.
_ESCAPED_FIELD = re.compile(rb"(?:[^\r\n].*+\n)*?>From:")
_ESCAPED_WORD = re.compile(rb"^>(?=>*From)", re.MULTILINE)
_MAX_HEADER_BYTES = 256 * 1024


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


def escapes_its_sender(raw: bytes) -> bool:
    """Return whether the message's From field is written ">From:"."""
    return b">From:" in raw and _ESCAPED_FIELD.match(raw, 0, _MAX_HEADER_BYTES) is not None


def unescape(raw: bytes) -> bytes:
    """Take back what the mailbox added: a ">" before "From ", and the closing blank line."""
    if escapes_its_sender(raw):
        raw = _ESCAPED_WORD.sub(b"", raw)
    elif b">From " in raw:
        raw = _ESCAPED.sub(b"\n", raw)
    if raw.endswith(b"\r\n\r\n"):
        return raw[:-2]
    return raw[:-1] if raw.endswith(b"\n\n") else raw
