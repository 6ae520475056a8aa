"""Numbers as people write them: 87000, 87,000, ₹1,50,000, 1.234,5, 12 %, (3.5)."""

import re
import unicodedata
from typing import NamedTuple

from spamfilter.errors import SpamFilterError

LARGEST = 1e50  # squares of it, divided by the least variance, must not overflow
MARKS = {"point": ".", "comma": ","}

_PLAIN = re.compile(r"-?\d{1,15}(?:\.(?:\d{1,2}|\d{4,20}))?", re.ASCII)
_LONGEST = 80
_FULL_WIDTH = str.maketrans("．，－＋％（）", ".,-+%()")
_DRESSING = re.compile(r"^'|%$|^(?:Rs\.?|INR|USD|EUR|GBP|CHF)|(?:INR|USD|EUR|GBP|CHF)$")
_GROUPING_SPACE = re.compile(r"(?<=\d)[ '’](?=\d{3}(?!\d))")


def _pattern(decimal: str, grouping: str) -> re.Pattern[str]:
    whole = rf"\d+|[1-9]\d{{0,2}}(?:[{grouping}]\d\d)*(?:[{grouping}]\d{{3}})+"
    return re.compile(rf"[-+]?(?:(?:{whole})(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][-+]?\d+)?")


_WITH_POINT, _WITH_COMMA = _pattern(".", ","), _pattern(",", ".")


class Readings(NamedTuple):
    """A text's value if the decimal mark is a point, and if it is a comma."""

    point: float | None
    comma: float | None

    @property
    def is_number(self) -> bool:
        return self != (None, None)

    @property
    def is_ambiguous(self) -> bool:
        return None not in self and self.point != self.comma

    @property
    def only_mark(self) -> str | None:
        """The decimal mark that it proves, if any."""
        if (self.point is None) == (self.comma is None):
            return None
        return "comma" if self.point is None else "point"

    def value(self, mark: str) -> float | None:
        """`mark` settles only what can be read both ways."""
        return self.comma if (self.only_mark or mark) == "comma" else self.point


def readings(text: str) -> Readings:
    if _PLAIN.fullmatch(text):  # nearly every cell, so it is worth a short cut
        return Readings(float(text), None if "." in text else float(text))
    if len(text) > _LONGEST:
        return Readings(None, None)
    bare = _bare(text)
    point = float(bare.replace(",", "")) if _WITH_POINT.fullmatch(bare) else None
    comma = float(bare.replace(".", "").replace(",", ".")) if _WITH_COMMA.fullmatch(bare) else None
    return Readings(point, comma)


def typed(text: str, what: str) -> float:
    """One number from a form or a command line."""
    found = readings(text.strip())
    if found.is_ambiguous and "," in text:
        raise SpamFilterError(
            f"{text.strip()!r} for {what} can be read in two ways. "
            "Write it with a decimal point and no thousands separator."
        )
    value = found.value("point")
    if value is None or abs(value) > LARGEST:
        raise SpamFilterError(f"Give a number for {what}, of a size up to {LARGEST:g}.")
    return value


def _bare(text: str) -> str:
    """Without its currency or per cent sign, and with a plain minus."""
    text = text.translate(_FULL_WIDTH)
    text = "".join(c for c in text if unicodedata.category(c) not in ("Sc", "Cf"))
    text = _DRESSING.sub("", " ".join(text.split())).strip()
    text = _GROUPING_SPACE.sub("", text).replace("−", "-").replace("–", "-")
    if text.startswith("(") and text.endswith(")"):  # as accountants write a negative
        return "-" + text[1:-1].strip()
    if text.endswith("-"):
        return "-" + text[:-1]
    return text.replace("- ", "-")
