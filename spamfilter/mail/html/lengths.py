"""CSS lengths and numbers, in pixels."""

import re
from collections.abc import Sequence
from functools import lru_cache
from math import isfinite
from typing import Any

WINDOW_PIXELS = 1000

_PIXELS_PER = {
    **{"px": 1, "pt": 4 / 3, "pc": 16, "in": 96, "cm": 37.8, "mm": 3.78, "q": 0.945},
    **{
        f"{kind}{side}": WINDOW_PIXELS / 100
        for kind in ("v", "sv", "lv", "dv", "cq")
        for side in ("w", "h", "i", "b", "min", "max")
    },
}
# These units follow the element's font or, with an "r" in front, the font of the whole page.
_EMS_PER = {"em": 1, "ex": 0.5, "ch": 0.5, "cap": 0.7, "ic": 1, "lh": 1.2}
_PIXELS = re.compile(r"([0-9]{1,9})(?:px)?")


@lru_cache(maxsize=4096)
def pixels(
    value: str, em: float = 16, rem: float = 16, whole: float = WINDOW_PIXELS
) -> float | None:
    """Return a length or number, or None for any other value. `whole` is what 100% is."""
    if plain := _PIXELS.fullmatch(value):  # most lengths in mail, and quick without the library
        return float(plain[1])
    from tinycss2 import parse_one_component_value

    def of(token: Any) -> float:
        if token.type == "number":
            return float(token.value)
        if token.type == "percentage":
            return float(token.value * whole / 100)
        if token.type == "dimension":
            unit = token.lower_unit
            size = rem if unit.startswith("r") else em
            return float(token.value * (_PIXELS_PER.get(unit) or _EMS_PER[unit.lstrip("r")] * size))
        if token.type == "() block":
            return total(token.content)
        values = [total(argument) for argument in split_at_commas(token.arguments)]
        return sorted(values)[{"calc": 0, "min": 0, "max": -1, "clamp": 1}[token.lower_name]]

    def total(tokens: Sequence[Any]) -> float:
        first, *rest = (token for token in tokens if token.type != "whitespace")
        terms = [of(first)]
        for sign, operand in zip(rest[::2], map(of, rest[1::2]), strict=True):
            if sign in ("*", "/"):
                terms[-1] *= operand if sign == "*" else 1 / operand
            else:
                terms.append({"+": operand, "-": -operand}[sign.value])
        return sum(terms)

    try:
        length = of(parse_one_component_value(value))
    except (AttributeError, LookupError, ValueError, ArithmeticError):  # it is no length
        return None
    return length if isfinite(length) else None


def split_at_commas(tokens: Sequence[Any]) -> list[list[Any]]:
    """Return the runs of CSS tokens between commas."""
    runs: list[list[Any]] = [[]]
    for token in tokens:
        if token.type == "literal" and token.value == ",":
            runs.append([])
        else:
            runs[-1].append(token)
    return runs
