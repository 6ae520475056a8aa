"""Verdict headers. They are edited as bytes, so that signatures survive."""

import codecs
import re
from collections.abc import Iterator
from functools import cache
from importlib.metadata import version
from typing import IO, NamedTuple

from spamfilter.errors import SpamFilterError
from spamfilter.mail.headers import find_header_block
from spamfilter.mail.identity import identity_of
from spamfilter.terms import Verdict

REQUIRED_POINTS = 5.0
_MAX_STARS = 50
PIECE_BYTES = 1 << 20

DEFAULT_PREFIX = "X-Spam"
_SUFFIXES = ("flag", "status", "level", "checker-version", "impersonation")
_PREFIX = re.compile(r"[Xx](?:-[A-Za-z0-9]{1,20}){1,3}")
_STRAY_LINE = re.compile(rb"\n(?![ \t]|[!-9;-~]{1,100}+[ \t]*+:|\Z)")
_BLANK_LINE = re.compile(rb"\n\r?\n")
_LINE_END = re.compile(rb"\r?\n")


class Stamp(NamedTuple):
    """A verdict, with the figures that its headers show."""

    verdict: str
    points: float
    probability: float | None = None  # These two are left out of a verdict for several accounts.
    score: float | None = None
    impersonation: str = ""  # how the message pretends to be from a known sender, if it does

    @property
    def is_spam(self) -> bool:
        """Whether the verdict is spam."""
        return self.verdict == Verdict.SPAM

    def fields(self, prefix: str = DEFAULT_PREFIX) -> list[tuple[str, str]]:
        """Return each header's name and value."""
        # Mail rules look for "yes" in any case, so no other word of the status may contain it.
        status = (
            f"{'Yes' if self.is_spam else 'No'}, score={self.points:.1f} "
            f"required={REQUIRED_POINTS:.1f} verdict={self.verdict}"
        )
        if self.score is not None:
            status += f" probability={self.probability:.6f} log-odds={self.score:z.6f}"
        return [
            (f"{prefix}-Checker-Version", f"spamfilter {_version()}"),
            *([(f"{prefix}-Flag", "YES")] if self.is_spam else []),
            *([(f"{prefix}-Impersonation", self.impersonation)] if self.impersonation else []),
            (f"{prefix}-Level", "*" * min(int(self.points), _MAX_STARS)),
            (f"{prefix}-Status", status),
        ]


def header_prefix(typed: str) -> str:
    """Return the prefix without a final hyphen, or raise an error if headers cannot have it."""
    prefix = typed.removesuffix("-")
    if not _PREFIX.fullmatch(prefix):
        raise SpamFilterError(
            "A header prefix is X- and then a few letters, digits or hyphens, such as X-Spamfilter."
        )
    return prefix


def verdict_header_names(prefix: str) -> list[str]:
    """Return, in lower case, the names that no incoming header may have."""
    return [f"{prefix.lower()}-{suffix}" for suffix in _SUFFIXES]


def stamped(raw: bytes, stamp: Stamp | None, prefix: str = DEFAULT_PREFIX) -> bytes:
    """Return the message without the verdict headers that it came with, and with any new ones."""
    if stamp and raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise SpamFilterError("The message is in UTF-16. Save it as UTF-8 or ASCII.")
    if b"\n" not in raw and b"\r" in raw:  # its lines end in CR alone
        return stamped(raw.replace(b"\r", b"\n"), stamp, prefix).replace(b"\n", b"\r")
    start, end, body = find_header_block(raw)
    found = _LINE_END.search(raw, start) or _LINE_END.search(raw)
    line_end = found[0] if found else b"\n"
    fields = stamp.fields(prefix) if stamp else []
    ours = b"".join(f"{name}: {value}".encode() + line_end for name, value in fields)
    if end == start and (stamp or body > end):  # text with no header must stay the body
        return b"".join((raw[:start], ours, line_end if body == end else b"", raw[start:]))
    # Delivery agents read fields down to the first blank line, even past damage.
    blank = _BLANK_LINE.search(raw, start)
    stop = blank.start() + 1 if blank else len(raw)
    header = raw[start:stop]
    kept, forged = re.subn(_forged(prefix) + rb"[ \t]*+:.*+(?>\n[ \t].*+)*+\n?", b"", header)
    # In a damaged header, taking a field out can change how its neighbours are read.
    if forged and (
        _STRAY_LINE.search(header) or (not blank and identity_of(ours + kept) != identity_of(raw))
    ):
        kept = _renamed(header, prefix)
    return b"".join((raw[:start], ours, kept, raw[stop:]))


def stamped_pieces(
    beginning: bytes, rest: IO[bytes], stamp: Stamp | None, prefix: str
) -> Iterator[bytes]:
    """Yield a stamped message of any size, given its first PIECE_BYTES or more, and the rest.

    In a header that goes on past that beginning, forged fields are renamed, a piece at a time.
    """
    if len(beginning) < PIECE_BYTES or _BLANK_LINE.search(beginning):
        yield stamped(beginning, stamp, prefix)
    else:
        piece = beginning + rest.readline(PIECE_BYTES)
        yield stamped(_renamed(piece, prefix), stamp, prefix)
        while not _BLANK_LINE.search(piece) and (more := rest.read(PIECE_BYTES)):
            # With the last byte before it, a blank line is found at its very start too.
            piece = piece[-1:] + more + rest.readline(PIECE_BYTES)
            stop = blank.start() if (blank := _BLANK_LINE.search(piece)) else len(piece)
            yield _renamed(piece[1:stop], prefix) + piece[max(stop, 1) :]
    while piece := rest.read(PIECE_BYTES):
        yield piece


def _forged(prefix: str) -> bytes:
    return rf"(?im)^{prefix}-({'|'.join(_SUFFIXES)})".encode()


def _renamed(header: bytes, prefix: str) -> bytes:
    return re.sub(_forged(prefix) + rb"(?=[ \t]*+(?::|\Z))", rf"{prefix}-Old-\1".encode(), header)


@cache
def _version() -> str:
    return version("spamfilter")
