"""Where an element's box lies, and whether it is clipped or shrunk to nothing."""

import re
from typing import NamedTuple

from spamfilter.mail.html.complexity import BLOCKS
from spamfilter.mail.html.lengths import pixels

# Nobody can scroll to the left of a page or above it, and nobody scrolls this far to the right.
_MIN_X, _MAX_X, _MIN_Y = -500, 5000, -2000
_MAX_SLIT_PIXELS = 2
_MIN_SCALE = 0.01
_OUT_OF_FLOW = ("absolute", "fixed")
# These elements grow to fit their text, whatever size they are given.
_TABLE_PARTS = ("table", "caption", "thead", "tbody", "tfoot", "tr", "td", "th", "body", "html")
_PADDING = ("padding", "padding-top", "padding-bottom", "padding-left", "padding-right")
_FUNCTION = re.compile(r"([a-z3]+)\(([^()]*)\)")
_MOVES = frozenset(
    """position float margin-left margin-top text-indent overflow clip-path content-visibility
    transform translate scale zoom""".split()  # noqa: SIM905
)


class Box(NamedTuple):
    """How an element and its ancestors have moved, scaled and clipped what is in it."""

    x: float = 0
    y: float = 0
    indent: float = 0
    scale: float = 1
    clipped: bool = False  # Clipping does not hide a child that is positioned absolutely.
    gone: bool = False  # A box that is gone hides all of its children.

    @property
    def is_out_of_sight(self) -> bool:
        """Whether none of its text is on the page."""
        on_page = _MIN_X < self.x + self.indent < _MAX_X and self.y > _MIN_Y
        return self.clipped or self.gone or not on_page


def is_displaced(style: dict[str, str]) -> bool:
    """Return whether the element may lie over something else than its parent."""
    return (
        style.get("position", "static") != "static"
        or any(style.get(name, "none") != "none" for name in ("transform", "translate", "float"))
        or any(style.get(name, "").startswith("-") for name in ("margin-top", "margin-left"))
    )


def is_out_of_flow(style: dict[str, str]) -> bool:
    """Return whether the element floats or is positioned absolutely, which makes it a block."""
    return style.get("position") in _OUT_OF_FLOW or style.get("float") in ("left", "right")


def box_of(tag: str, style: dict[str, str], parent: Box, font_size: float) -> Box:
    """Return an element's box, from its own style and its parent's box."""
    if _MOVES.isdisjoint(style):
        return parent

    def length(name: str) -> float:
        return (name in style and pixels(style[name], font_size)) or 0

    x, y, indent, scale, clipped, gone = parent
    position = style.get("position", "static")
    out_of_flow = position in _OUT_OF_FLOW
    display = style.get("display", "block" if tag in BLOCKS or tag == "body" else "inline")
    is_block = is_out_of_flow(style)
    is_block |= display.startswith(("block", "inline-", "flex", "grid", "list-item", "table"))

    if out_of_flow:
        clipped = False
        x, y = (0, 0) if position == "fixed" or "left" in style else (x, y)
    if out_of_flow or position == "relative":
        x += length("left") or -length("right") / (2 if out_of_flow else 1)
        # A box out of the flow is placed from the top of the page, so a smaller offset hides it.
        y += length("top") * (4 if out_of_flow else 1) or -length("bottom")
    if tag not in ("td", "th", "tr"):
        x += length("margin-left")
        y += length("margin-top") if is_block else 0
    scale *= pixels(style.get("zoom", "1"), whole=1) or 1
    gone |= _clips_all(style.get("clip-path", "")) or (
        out_of_flow and _clips_all(style.get("clip", ""))
    )
    if is_block:
        indent = length("text-indent") if "text-indent" in style else indent
        across, down, factor = _transformed(style)
        x, y, scale = x + across, y + down, scale * factor
        gone |= factor < _MIN_SCALE
        fits_its_text = display.endswith("table") or (
            tag in _TABLE_PARTS and "display" not in style
        )
        if not fits_its_text and not display.startswith("table"):
            gone |= style.get("content-visibility") == "hidden"
            if _is_closed(style, font_size):
                clipped, gone = True, gone or position != "static"
    return Box(x, y, indent, scale, clipped, gone)


def _is_closed(style: dict[str, str], font_size: float) -> bool:
    """Return whether the box has no room for text, and lets none spill out."""
    if not style.get("overflow", "").startswith(("hidden", "clip", "auto", "scroll")):
        return False
    if any(word.strip("0px") for name in _PADDING for word in style.get(name, "").split()):
        return False

    def is_slit(name: str, otherwise: bool) -> bool:
        size = pixels(style[name], font_size) if name in style else None
        return otherwise if name not in style else size is not None and size <= _MAX_SLIT_PIXELS

    return any(
        (is_slit(side, False) or is_slit(f"max-{side}", False)) and is_slit(f"min-{side}", True)
        for side in ("height", "width")
    )


def _arguments(text: str, whole: float) -> list[float]:
    """Return a function's lengths, or none at all if one of them is something else."""
    found = [pixels(word, whole=whole) for word in text.replace(",", " ").split()]
    lengths = [length for length in found if length is not None]
    return lengths if lengths == found else []


def _clips_all(shape: str) -> bool:
    if not (found := _FUNCTION.fullmatch(shape)):
        return False
    name, text = found[1], found[2].partition(" at ")[0]
    # With so large a whole, a percentage outweighs any number of pixels.
    if not (lengths := _arguments(text, whole=1e6)):
        return False
    if name == "rect" and len(lengths) == 4:
        top, right, bottom, left = lengths
        return min(right - left, bottom - top) <= _MAX_SLIT_PIXELS
    if name == "inset":
        top, right, bottom, left = [*lengths, lengths[1]][:4] if lengths[2:] else (lengths * 4)[:4]
        return max(top + bottom, left + right) >= 1e6
    if name == "polygon":
        return len(set(lengths[::2])) == 1 or len(set(lengths[1::2])) == 1
    return name in ("circle", "ellipse") and min(lengths) <= 1


def _transformed(style: dict[str, str]) -> tuple[float, float, float]:
    """Return how far the element is moved across and down, and its smaller scale."""
    functions = _FUNCTION.findall(style.get("transform", ""))
    functions += [(name, style[name]) for name in ("translate", "scale") if name in style]
    across, down, factor = 0.0, 0.0, 1.0
    for name, text in functions:
        # A percentage refers to the element's own size, which may be small.
        numbers = _arguments(text, whole=1 if name.startswith("scale") else 100)
        if not numbers:
            continue
        if name in ("scale", "scalex", "scaley", "scale3d"):
            factor *= min(map(abs, numbers[:2]))
        elif name == "matrix" and len(numbers) == 6:
            factor *= abs(numbers[0] * numbers[3] - numbers[1] * numbers[2]) ** 0.5
        elif name in ("translate", "translatex", "translate3d"):
            across, down = across + numbers[0], down + sum(numbers[1:2])
        elif name == "translatey":
            down += numbers[0]
    return across, down, factor
