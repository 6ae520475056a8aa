"""Figures and lists as a reader wants them."""

import math
from collections.abc import Sequence

_SUPERSCRIPT = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
_MAX_LISTED = 12
_MAX_QUOTED = 60


def quantity(value: float, spread: float | None = None) -> str:
    """Format a value to three figures or, given a spread, to the spread's second figure."""
    if value == 0:
        return "0"
    if not 1e-4 <= abs(value) < 1e15:
        return f"{value:.3g}"
    places = (
        1 - math.floor(math.log10(spread)) if spread else 2 - math.floor(math.log10(abs(value)))
    )
    return f"{value:,.{min(max(places, 0), 12)}f}"


def exact(value: float) -> str:
    """Format a value in full."""
    return f"{value:,.12g}"


def from_log(log: float) -> str:
    """Format e to that power, to three figures, even where a float would underflow."""
    if log == -math.inf:
        return "0"
    if abs(log) > 1e6:
        return "almost 0" if log < 0 else "vast"
    exponent = math.floor(log / math.log(10))
    mantissa = round(math.exp(log - exponent * math.log(10)), 2)
    if mantissa == 10:
        mantissa, exponent = 1, exponent + 1
    if -3 <= exponent < 6:
        return quantity(mantissa * 10.0**exponent)
    return f"{mantissa:.2f} × {power_of_ten(exponent)}"


def power_of_ten(exponent: int) -> str:
    """Format a power of ten with a raised exponent."""
    return "10" + str(exponent).translate(_SUPERSCRIPT)


def odds(log_ratio: float) -> str:
    """Format log-odds as "N to 1", for whichever side they favour."""
    if abs(log_ratio) > math.log(1e6):
        return "over a million to 1"
    ratio = math.exp(abs(log_ratio))
    return f"{ratio:,.{2 if ratio < 2 else 1 if ratio < 100 else 0}f} to 1"


def class_name(name: str) -> str:
    """Return a class's name for a sentence, in which a bare 0 or 1 would be lost."""
    return name if any(map(str.isalpha, name)) else f"class {name}"


def quoted(text: str) -> str:
    """Return the text in quotes, on one line, and cut short if it is long."""
    text = " ".join(text.split())
    return f'"{text[:_MAX_QUOTED]}…"' if len(text) > _MAX_QUOTED else f'"{text}"'


def listed(names: Sequence[str]) -> str:
    """Return the first names in quotes, and the number of the rest."""
    more = len(names) - _MAX_LISTED
    return ", ".join(map(quoted, names[:_MAX_LISTED])) + (f" and {more} more" if more > 0 else "")
