"""Text stays readable where cleaning took away its background: a picture, or a style sheet."""

from typing import TYPE_CHECKING

from spamfilter.mail.html.colours import (
    BLACK,
    WHITE,
    Colour,
    contrast,
    css_colour,
    from_attribute,
    painted_over,
)

if TYPE_CHECKING:
    from selectolax.lexbor import LexborNode

MIN_CONTRAST = 0.25
_LINK = Colour(0, 0, 0.93)  # a browser's default colour for links


def keep_legible(body: "LexborNode") -> None:
    """Make text black or white wherever it would vanish into what lies behind it."""
    waiting = [(body, BLACK, WHITE)]
    while waiting:
        node, text, behind = waiting.pop()
        own_text, own_background = _colours(node)
        text, behind = own_text or text, painted_over(own_background, behind) or behind
        if contrast(text, behind) < MIN_CONTRAST:
            text = max(BLACK, WHITE, key=lambda colour: contrast(colour, behind))
            name = "black" if text is BLACK else "white"
            node.attrs["style"] = f"{node.attrs.get('style') or ''};color:{name} !important"
        waiting += ((child, text, behind) for child in node.iter())


def _colours(node: "LexborNode") -> tuple[Colour | None, Colour | None]:
    """Return the colours that a cleaned element sets, of its text and of its background."""
    text = _LINK if "href" in node.attrs else None
    background = None
    if node.tag == "font":
        text = css_colour(from_attribute(node.attrs.get("color") or ""))
    if node.tag in ("table", "tbody", "thead", "tfoot", "tr", "td", "th"):
        background = css_colour(from_attribute(node.attrs.get("bgcolor") or ""))
    for rule in (node.attrs.get("style") or "").lower().split(";"):
        name, _, value = rule.partition("!")[0].partition(":")
        if name.strip() == "color":
            text = css_colour(value.strip()) or text
        elif name.strip() in ("background", "background-color"):
            pieces = [value.strip(), *value.split()]  # the shorthand holds more than a colour
            background = next(filter(None, map(css_colour, pieces)), background)
    return text, background
