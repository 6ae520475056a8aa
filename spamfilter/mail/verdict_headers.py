"""Verdict headers. They are edited as bytes, so that signatures survive."""

import codecs
import re
from functools import cache
from importlib.metadata import version
from typing import NamedTuple

from spamfilter.errors import SpamFilterError
from spamfilter.mail.headers import find_header_block, readable
from spamfilter.mail.identity import identity_of
from spamfilter.terms import Verdict

REQUIRED_POINTS = 5.0
_MAX_STARS = 50

_FORGED = rb"(?im)^x-spam-((?:flag|status|level|checker-version)[ \t]*+:)"
_FORGED_NAME = re.compile(_FORGED)
_FORGED_FIELD = re.compile(_FORGED + rb".*+(?:\n[ \t].*+)*+\n?")
_STRAY_LINE = re.compile(rb"\n(?![ \t]|[!-9;-~]{1,100}+[ \t]*+:|\Z)")
_BLANK_LINE = re.compile(rb"\n\r?\n")
_LINE_END = re.compile(rb"\r?\n")


class Stamp(NamedTuple):
    """A verdict, with the figures that its headers show."""

    verdict: str
    points: float
    probability: float
    score: float

    @property
    def is_spam(self) -> bool:
        """Whether the verdict is spam."""
        return self.verdict == Verdict.SPAM

    def lines(self) -> list[str]:
        """Return the header lines, without line ends."""
        # Rules look for "yes" in any case, so no other word here may hold it.
        status = (
            f"{'Yes' if self.is_spam else 'No'}, score={self.points:.1f} "
            f"required={REQUIRED_POINTS:.1f} verdict={self.verdict} "
            f"probability={self.probability:.6f} log-odds={self.score:z.6f}"
        )
        return [
            f"X-Spam-Checker-Version: spamfilter {_version()}",
            *(["X-Spam-Flag: YES"] if self.is_spam else []),
            f"X-Spam-Level: {'*' * min(int(self.points), _MAX_STARS)}",
            f"X-Spam-Status: {status}",
        ]


def stamped(raw: bytes, stamp: Stamp) -> bytes:
    """Return the message with these verdict headers on top, and without those it came with."""
    if raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise SpamFilterError("The message is in UTF-16. Save it as UTF-8 or ASCII.")
    if b"\n" not in raw and b"\r" in raw:  # its lines end in CR alone
        return stamped(readable(raw), stamp).replace(b"\n", b"\r")
    start, end, body = find_header_block(raw)
    found = _LINE_END.search(raw, start) or _LINE_END.search(raw)
    line_end = found[0] if found else b"\n"
    ours = b"".join(line.encode() + line_end for line in stamp.lines())
    if end == start:  # text with no header must stay the body
        return b"".join((raw[:start], ours, line_end if body == end else b"", raw[start:]))
    # Delivery agents read fields down to the first blank line, even past damage.
    blank = _BLANK_LINE.search(raw, start)
    stop = blank.start() + 1 if blank else len(raw)
    header = raw[start:stop]
    kept, forged = _FORGED_FIELD.subn(b"", header)
    # In a damaged header, taking a field out can change how its neighbours are read.
    if forged and (
        _STRAY_LINE.search(header) or (not blank and identity_of(ours + kept) != identity_of(raw))
    ):
        kept = _FORGED_NAME.sub(rb"X-Spam-Old-\1", header)
    return b"".join((raw[:start], ours, kept, raw[stop:]))


@cache
def _version() -> str:
    return version("spamfilter")
