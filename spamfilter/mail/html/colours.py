"""Colours as CSS and HTML spell them, and how far apart two look."""

import re
from functools import lru_cache
from math import sqrt
from typing import NamedTuple


class Colour(NamedTuple):
    """An sRGB colour. Every channel is from 0 to 1."""

    red: float
    green: float
    blue: float
    alpha: float = 1


BLACK, WHITE, TRANSPARENT = Colour(0, 0, 0), Colour(1, 1, 1), Colour(0, 0, 0, 0)

# Each channel's share of brightness, as in ITU-R BT.601.
_WEIGHTS = (0.299, 0.587, 0.114)
# From CIE XYZ with a D50 white to linear sRGB, as in CSS Color 4.
_XYZ_TO_RGB = (
    (3.13414, -1.61739, -0.49066),
    (-0.97880, 1.91625, 0.03344),
    (0.07196, -0.22898, 1.40539),
)
# The wider spaces share sRGB's black and white, and are near enough to it in between.
_LIKE_SRGB = ("srgb", "display-p3", "a98-rgb", "prophoto-rgb", "rec2020")
_SIX_DIGITS = re.compile("#[0-9a-f]{6}")
_NOT_HEX = re.compile("[^0-9a-f]")


@lru_cache(maxsize=4096)
def css_colour(value: str) -> Colour | None:
    """Return the colour in any syntax of CSS Color 4, or None for another value."""
    if _SIX_DIGITS.fullmatch(value):  # most colours in mail, and quick without the library
        return Colour(*(channel / 255 for channel in bytes.fromhex(value[1:])))
    from tinycss2.color4 import parse_color

    try:
        colour = parse_color(value)
        if colour is None or isinstance(colour, str):
            return None
        if colour.space in ("hsl", "hwb"):
            colour = colour.to("srgb")
        channels = colour.to(colour.space).coordinates  # which turns "none" into 0
        if colour.space == "srgb-linear":
            channels = map(_with_gamma, channels)
        elif colour.space not in _LIKE_SRGB:
            lab = colour if colour.space == "lab" else colour.to("lab")
            x, y, z = lab.to("xyz-d50").coordinates
            channels = (_with_gamma(a * x + b * y + c * z) for a, b, c in _XYZ_TO_RGB)
        red, green, blue = (min(max(channel, 0), 1) for channel in channels)
    except (ValueError, ArithmeticError, AttributeError, NotImplementedError):
        return None
    return Colour(red, green, blue, colour.alpha)


def _with_gamma(light: float) -> float:
    return 12.92 * light if light <= 0.0031308 else 1.055 * pow(light, 1 / 2.4) - 0.055


@lru_cache(maxsize=4096)
def from_attribute(value: str) -> str:
    """Return an HTML attribute's colour as CSS. Browsers make hex digits of any text but a name."""
    value = value.strip().lower()[:128]
    is_short_hex = len(value) == 4 and value[0] == "#"
    if value in ("", "transparent") or ((value.isalpha() or is_short_hex) and css_colour(value)):
        return "" if value == "transparent" else value
    digits = _NOT_HEX.sub("0", value.removeprefix("#"))
    third = max(-(-len(digits) // 3), 1)
    channels = [digits[n * third : (n + 1) * third].ljust(third, "0")[-8:] for n in range(3)]
    while len(channels[0]) > 2 and all(channel[0] == "0" for channel in channels):
        channels = [channel[1:] for channel in channels]
    return "#" + "".join(channel[:2].zfill(2) for channel in channels)


def painted_over(top: Colour | None, below: Colour | None) -> Colour | None:
    """Return what shows where one colour is painted on another. None is an unknown colour."""
    if top is None or top.alpha == 1:
        return top
    if below is None:
        return None
    return Colour(*(top[n] * top.alpha + below[n] * (1 - top.alpha) for n in range(3)))


def contrast(text: Colour | None, background: Colour | None) -> float:
    """Return how well text stands out, from 0 to 1. With an unknown colour, the most it can."""
    if text is None or background is None:
        return text.alpha if text else 1
    return text.alpha * sqrt(
        sum(w * (text[n] - background[n]) ** 2 for n, w in enumerate(_WEIGHTS))
    )
