"""Tokens for how a text is written: its phrases, its two ends, its capitals and shapes."""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise

from spamfilter.tokens.words import CharacterTable, split_words

# More pairs than these let the middle of a long message drown out everything else.
_PAIRED_AT_START = 150
_PAIRED_AT_END = 50
_BODY_EDGE_WORDS = 5
_STYLED_CHARACTERS = 2000
_MAX_SHAPE_LENGTH = 12
_REPEATED_LETTER = re.compile("(?<=a)a+|(?<=A)A+")


def pair_tokens(subject: list[str], body: list[str]) -> list[str]:
    """Return the pairs of neighbouring words in the subject, and near the body's two ends."""
    start = body[:_PAIRED_AT_START]
    end = body[_PAIRED_AT_START - 1 :][-_PAIRED_AT_END:]
    return [
        *(f"subject-pair:{one} {other}" for one, other in pairwise(subject[:_PAIRED_AT_START])),
        *map(" ".join, pairwise(start)),
        *map(" ".join, pairwise(end)),
    ]


def edge_tokens(subject: list[str], body: list[str]) -> list[str]:
    """Return the first and last words, as greetings, sign-offs and "Re" say more there."""
    return [
        *map("subject-start:".__add__, subject[:1]),
        *map("subject-end:".__add__, subject[-1:]),
        *map("start:".__add__, body[:_BODY_EDGE_WORDS]),
        *map("end:".__add__, body[-_BODY_EDGE_WORDS:]),
    ]


def capital_tokens(body: str) -> list[str]:
    """Return the words that are written in capitals near the body's start."""
    capitals = " ".join(filter(str.isupper, body[:_STYLED_CHARACTERS].split()))
    return [f"capitals:{word}" for word in split_words(capitals) if len(word) > 2]


def shape_tokens(subject: str, body: str) -> list[str]:
    """Return the case, digits and punctuation that words lose: "WIN $500!" is A and $999!."""
    return [*map("subject-".__add__, _shapes(subject)), *_shapes(body)]


def _shapes(text: str) -> Iterator[str]:
    start = text[:_STYLED_CHARACTERS]
    if start.isascii():  # bytes translate several times as fast
        outlines = start.encode().translate(_ASCII_OUTLINES, _ASCII_WITH_NO_OUTLINE).decode()
    else:
        outlines = start.translate(_OUTLINES)
    return filter(None, map(_shape, outlines.split()))


@lru_cache(maxsize=16_384)
def _shape(outline: str) -> str:
    """Return a word's shape token. An ordinary word has none, so unknown text stays unknown."""
    shape = _REPEATED_LETTER.sub("", outline)
    return "" if shape in ("a", "Aa") else f"shape:{shape[:_MAX_SHAPE_LENGTH]}"


def _outline(character: str) -> str:
    category = unicodedata.category(character)
    if character.isspace():
        return " "
    if category[0] == "L":
        return "A" if character.isupper() else "a"
    if category[0] == "N":
        return "9"
    return "" if category[0] in "CM" else character


_OUTLINES = CharacterTable(_outline)
_ASCII_OUTLINES = bytes(ord(_outline(chr(code)) or " ") for code in range(128)).ljust(256)
_ASCII_WITH_NO_OUTLINE = bytes(code for code in range(128) if not _outline(chr(code)))
