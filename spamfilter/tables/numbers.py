"""Numbers as people write them: 87000, 87,000, ₹1,50,000, 1.234,5, 12 %, (3.5)."""

import re
import unicodedata
from collections.abc import Iterable
from math import nan
from typing import NamedTuple

import numpy as np

from spamfilter.bayes.core import Floats, Numbers
from spamfilter.errors import SpamFilterError

MAX_MAGNITUDE = 1e50  # squares of it, divided by the least variance, must not overflow
MARKS = {"point": ".", "comma": ","}

_PLAIN = re.compile(r"-?\d{1,15}(?:\.(?:\d{1,2}|\d{4,20}))?", re.ASCII)
_MAX_LENGTH = 80
_FULL_WIDTH = str.maketrans("．，－＋％（）", ".,-+%()")
_CURRENCY_OR_PERCENT = re.compile(r"^'|%$|^(?:Rs\.?|INR|USD|EUR|GBP|CHF)|(?:INR|USD|EUR|GBP|CHF)$")
_GROUPING_SPACE = re.compile(r"(?<=\d)[ '’](?=\d{3}(?!\d))")


def _pattern(decimal: str, grouping: str) -> re.Pattern[str]:
    whole = rf"\d+|[1-9]\d{{0,2}}(?:[{grouping}]\d\d)*(?:[{grouping}]\d{{3}})+"
    return re.compile(rf"[-+]?(?:(?:{whole})(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][-+]?\d+)?")


_WITH_POINT, _WITH_COMMA = _pattern(".", ","), _pattern(",", ".")


class Readings(NamedTuple):
    """Each text's value if the decimal mark is a point, and if it is a comma; else NaN."""

    point: Floats
    comma: Floats

    @property
    def is_number(self) -> Numbers:
        """Whether each text can be read as a number at all."""
        return ~np.isnan(self.values("point"))

    @property
    def is_ambiguous(self) -> Numbers:
        """Whether each text has two different readings."""
        return np.asarray(self.is_number & (self.values("point") != self.values("comma")))

    @property
    def marks(self) -> set[str]:
        """The decimal marks that are proved, by a text that cannot be read with the other."""
        others = {"point": self.comma, "comma": self.point}
        return {mark for mark, other in others.items() if np.isnan(other[self.is_number]).any()}

    def values(self, mark: str) -> Floats:
        """Return each text's value. `mark` settles only what can be read both ways."""
        preferred, other = self if mark == "point" else self[::-1]
        return np.where(np.isnan(preferred), other, preferred)


def readings(texts: Iterable[str]) -> Readings:
    """Read each text with a decimal point, and with a decimal comma."""
    return Readings(*np.fromiter(map(_both_ways, texts), (float, 2)).T)


def unambiguous(number: float) -> str:
    """Return a number as text that no choice of decimal mark can misread: 1.111 as 1.1110."""
    return re.sub(r"\.\d{3}$", r"\g<0>0", str(number))


def parse_number(text: str, what: str, mark: str | None = None) -> float:
    """Return the number typed in a form or on a command line. Errors call it `what`.

    `mark` settles 1.234 and 1,234. Without it, the first has a decimal point; the other is refused.
    """
    found = readings([text.strip()])
    if found.is_ambiguous[0] and "," in text and not mark:
        raise SpamFilterError(
            f"{text.strip()!r} for {what} can be read in two ways. "
            "Write it with a decimal point and no thousands separator."
        )
    value = float(found.values(mark or "point")[0])
    if not abs(value) <= MAX_MAGNITUDE:
        raise SpamFilterError(f"Give a number for {what}, of a size up to {MAX_MAGNITUDE:g}.")
    return value


def _both_ways(text: str) -> tuple[float, float]:
    if _PLAIN.fullmatch(text):  # nearly every cell, so it is worth a short cut
        return float(text), nan if "." in text else float(text)
    if len(text) > _MAX_LENGTH:
        return nan, nan
    bare = _bare(text)
    point = float(bare.replace(",", "")) if _WITH_POINT.fullmatch(bare) else nan
    comma = float(bare.replace(".", "").replace(",", ".")) if _WITH_COMMA.fullmatch(bare) else nan
    return point, comma


def _bare(text: str) -> str:
    """Return the text without its currency or per cent sign, and with a plain minus."""
    text = text.translate(_FULL_WIDTH)
    text = "".join(c for c in text if unicodedata.category(c) not in ("Sc", "Cf"))
    text = _CURRENCY_OR_PERCENT.sub("", " ".join(text.split())).strip()
    text = _GROUPING_SPACE.sub("", text).replace("−", "-").replace("–", "-")
    if text.startswith("(") and text.endswith(")"):  # as accountants write a negative
        return "-" + text[1:-1].strip()
    if text.endswith("-"):
        return "-" + text[:-1]
    return text.replace("- ", "-")
