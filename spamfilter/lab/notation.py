"""A value that is typed for a feature, read as that feature's column is."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from spamfilter.bayes.core import Floats
from spamfilter.lab.wording import exact, quoted
from spamfilter.tables.numbers import MARKS, parse_number, readings

MAX_FRACTION = 2  # A column of shares may pass 100%, but seldom 200%.


class Typed(NamedTuple):
    """A typed value, and what to tell or ask the person about it, if anything."""

    value: float
    remark: str = ""


@dataclass(frozen=True)
class Notation:
    """How a column writes its numbers, and how large they are."""

    low: float
    high: float
    median: float
    mark: str | None = None  # "point" or "comma", if the file or the user says which
    unit: str = ""  # "%", or a word such as "cm"

    @classmethod
    def of(cls, values: Floats, mark: str | None = None, unit: str = "") -> "Notation":
        """Return the notation of a column with these values."""
        return cls(float(values.min()), float(values.max()), float(np.median(values)), mark, unit)

    def read(self, text: str, name: str) -> Typed:
        """Return the value that is typed for the feature `name`."""
        text = text.strip()
        number = text.removesuffix(self.unit)
        mark = self.mark or self._likely_mark(number)
        value = parse_number(number, name, mark)
        plain = parse_number(number, name, self.mark or "point")
        if number.endswith(("%", "％")) and self._holds_fraction(value):
            value /= 100
        # Somebody who writes decimal commas would take 19,000 for 19.
        shown = self.write if self.mark == "comma" else exact
        if self._is_far(value):
            return Typed(
                value,
                f"Did you mean {shown(value)} for {name}? "
                f"Its values run from {shown(self.low)} to {shown(self.high)}.",
            )
        if value != plain:
            return Typed(value, f"For {name}, {quoted(text)} is read as {shown(value)}.")
        return Typed(value)

    def write(self, value: float) -> str:
        """Return text that `read` takes for this value."""
        text = f"{value:.15g}".replace(".", MARKS[self.mark or "point"])
        # 5.125 could be taken for thousands, but 5.1250 cannot.
        return text + "0" if not self.mark and self._likely_mark(text) == "comma" else text

    def _likely_mark(self, text: str) -> str | None:
        """Return the mark that gives 1,234 or 1.234 the column's size, or None if both may."""
        found = readings([text])
        if not found.is_ambiguous[0]:
            return None
        values = {mark: float(found.values(mark)[0]) for mark in MARKS}
        if abs(self.median) >= 1000:
            return max(values, key=lambda mark: abs(values[mark]))
        near = [mark for mark, value in values.items() if not self._is_far(value)]
        return near[0] if len(near) == 1 else None

    def _holds_fraction(self, per_cent: float) -> bool:
        """Return whether the column holds 90% as 0.9, as a workbook's per cent cells do."""
        if self._is_far(per_cent) != self._is_far(per_cent / 100):
            return self._is_far(per_cent)
        return max(-self.low, self.high) <= MAX_FRACTION

    def _is_far(self, value: float) -> bool:
        """Return whether a value is a whole range's width outside the range, or far too small."""
        width = self.high - self.low or abs(self.high)
        # A salary of 150 is less than a width below 15,000, but it is a hundredth of it.
        is_tiny = self.low > self.high / 50 and value < self.low / 3
        return is_tiny or not self.low - width <= value <= self.high + width
