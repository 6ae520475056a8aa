"""Whether an element's style and attributes hide its text."""

import re
from collections import Counter
from functools import lru_cache
from typing import NamedTuple

_DECLARATION = re.compile(r"(?:^|;)\s*([a-z-]+)\s*:([^;!]*)")
_COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)|<!--|-->", re.DOTALL)
_BRACE = re.compile(r"([{}])")
_CLASS_OR_ID = re.compile(r"[.#][\w-]+")
_LENGTH = re.compile(r"(-?(?:\d{1,9}(?:\.\d{0,9})?|\.\d{1,9}))\s*([a-z%]*)")
_RGB = re.compile(r"rgba?\((\d{1,3}),(\d{1,3}),(\d{1,3})(?:,([\d.]+))?\)")
_HEX = re.compile(r"#?([0-9a-f]{6}|[0-9a-f]{3})")
_NAMED_COLOURS = {"white": "ffffff", "black": "000000"}
_PIXELS_PER = {"pt": 4 / 3, "rem": 16, "in": 96, "cm": 38, "mm": 3.8, "pc": 16, "vw": 8, "vh": 8}
_RELATIVE = {"em": 1, "%": 0.01, "ex": 0.5}
_MIN_LEGIBLE_PIXELS = 3
_OFF_SCREEN_PIXELS = -500
_UNKNOWN = "unknown"
_AFFECT_THE_LOOK = frozenset(
    ("style", "class", "id", "hidden", "bgcolor", "background", "color", "size")
)


class Look(NamedTuple):
    """What an element hands down to its children. They can undo all but `removed`."""

    removed: bool = False
    invisible: bool = False
    pixels: float = 16
    colour: str = ""
    background: str = "ffffff"

    @property
    def hides_text(self) -> bool:
        """Whether a reader cannot see text that looks like this."""
        return (
            self.removed
            or self.invisible
            or self.pixels < _MIN_LEGIBLE_PIXELS
            or self.colour == "transparent"
            or self.colour == self.background != _UNKNOWN
        )


def read_sheet(css: str) -> dict[str, str]:
    """Return the style of each ".class" and "#id" that a style sheet names.

    Only a plain rule that has no rival is believed. Any other may make text legible.
    """
    pieces = _BRACE.split(_COMMENT.sub("", css))
    mentions: Counter[str] = Counter()
    plain = {}
    depth = 0
    for before, brace, after in zip(pieces[::2], pieces[1::2], pieces[2::2], strict=False):
        if brace == "{":
            mentions.update(_CLASS_OR_ID.findall(before))
            if not depth:
                plain.update(dict.fromkeys(map(str.strip, before.split(",")), after[:500]))
        depth += 1 if brace == "{" else -1
    return {
        name: plain[name] if count == 1 and name in plain else "font-size:medium"
        for name, count in mentions.items()
    }


def look_of(
    tag: str, attributes: dict[str, str | None], parent: Look, sheet: dict[str, str]
) -> Look:
    """Return an element's look, from its parent's, its attributes and the style sheet."""
    if _AFFECT_THE_LOOK.isdisjoint(attributes) and not (parent.colour and tag == "a"):
        return parent
    removed, invisible, pixels, colour, background = parent
    if value := attributes.get("bgcolor"):
        background = _colour(value)
    # A picture or a style sheet may give any background, and good mail must not go unread.
    if attributes.get("background") or (
        not value and ("class" in attributes or "id" in attributes)
    ):
        background = _UNKNOWN
    if tag == "font":
        colour = _colour(value) if (value := attributes.get("color")) else colour
        pixels = 16 if attributes.get("size") else pixels
    elif tag == "a":
        colour = ""
    look = Look(removed or "hidden" in attributes, invisible, pixels, colour, background)
    style = (attributes.get("style") or "")[:2000]
    if sheet and ("class" in attributes or "id" in attributes):
        names = [f".{name}" for name in (attributes.get("class") or "")[:200].split()[:4]]
        names.append(f"#{attributes.get('id')}")
        style = ";".join([*(sheet[name] for name in names if name in sheet), style])
    return _styled(style, look) if style else look


@lru_cache(maxsize=1024)
def _styled(style: str, look: Look) -> Look:
    declarations = _DECLARATION.findall(_COMMENT.sub("", style).lower())
    rules = {name: value.strip() for name, value in declarations}
    if _is_removed(rules):
        return look._replace(removed=True)
    if "visibility" in rules:
        look = look._replace(invisible=rules["visibility"] in ("hidden", "collapse"))
    if "font-size" in rules or "font" in rules:
        look = look._replace(pixels=_font_pixels(rules, look.pixels))
    if rules.get("color", "inherit") != "inherit":
        look = look._replace(colour=_colour(rules["color"]))
    for name in ("background", "background-color", "background-image"):
        if rules.get(name, "none") not in ("none", "transparent"):
            look = look._replace(background=_colour(rules[name]))
    return look


def _is_removed(rules: dict[str, str]) -> bool:
    def at_most(limit: float, *names: str) -> bool:
        lengths = (_LENGTH.match(rules[name]) for name in names if name in rules)
        return any(length and float(length[1]) <= limit for length in lengths)

    return (
        rules.get("display") == "none"
        or at_most(0.05, "opacity")
        or at_most(_OFF_SCREEN_PIXELS, "left", "top", "text-indent", "margin-left")
        or (rules.get("overflow") == "hidden" and at_most(0, "height", "max-height", "width"))
    )


def _font_pixels(rules: dict[str, str], inherited: float) -> float:
    size = rules.get("font-size") or rules.get("font", "")
    length = _LENGTH.match(size)
    if not length:
        return inherited if size == "inherit" else 16
    number, unit = float(length[1]), length[2]
    if unit in _RELATIVE:
        return number * _RELATIVE[unit] * inherited
    return number * _PIXELS_PER.get(unit, 1)


@lru_cache(maxsize=1024)
def _colour(value: str) -> str:
    """Return six hex digits, "transparent", or a colour's name."""
    value = "".join(value[:60].lower().split())
    if digits := _HEX.fullmatch(value):
        return digits[1] if len(digits[1]) == 6 else "".join(2 * digit for digit in digits[1])
    if rgb := _RGB.fullmatch(value):
        if rgb[4] and not rgb[4].strip("0."):
            return "transparent"
        return "".join(f"{int(channel):02x}" for channel in rgb.groups()[:3])
    return _NAMED_COLOURS.get(value, value) if value.isalpha() else _UNKNOWN
