"""Whether an element's style hides its text. In doubt, it does not."""

import re
from functools import lru_cache
from typing import NamedTuple

from spamfilter.mail.html.boxes import Box, box_of, is_displaced, is_out_of_flow
from spamfilter.mail.html.cascade import Style
from spamfilter.mail.html.colours import (
    BLACK,
    TRANSPARENT,
    WHITE,
    Colour,
    contrast,
    css_colour,
    painted_over,
)
from spamfilter.mail.html.declarations import UNKNOWN
from spamfilter.mail.html.finder import TooMuchStyleError
from spamfilter.mail.html.lengths import pixels
from spamfilter.mail.limits import MAX_CSS_VARIABLES

_MIN_LEGIBLE_PIXELS = 3
_MIN_CONTRAST = 0.075  # #ededed on white has less, and #eaeaea more
_USUAL_PIXELS = 16
_RELATIVE_SIZES = {"smaller": "0.83em", "larger": "1.2em", "inherit": "1em", "unset": "1em"}
_AS_IF_NOT_SET = ("inherit", "unset", "currentcolor")
_VARIABLE = re.compile(r"var\(\s*(--[^\s,()]+)\s*(?:,\s*(.*?)\s*)?\)")
_FADE = re.compile(r"opacity\(([^()]*)\)")
_STANDARD_DOCTYPE = re.compile(
    r"""\s*<!doctype\s+html\s*(?:>|public[^>]*(?:xhtml|["']http))""", re.I
)
_BACKDROPS = ("<img", "<svg", "<video", "background", "bgcolor", "border", "shadow")
_DARK_SCHEME = re.compile(r"""<meta[^<>]{0,50}color-scheme[^<>]{0,30}=["']?(?:only )?dark""", re.I)


class Look(NamedTuple):
    """What an element hands down to its children. A colour that is None is unknown."""

    quirks: bool  # the page has no doctype, so browsers follow their old rules
    has_backdrop: bool  # the page has something that text could be laid over
    colour: Colour | None = BLACK
    background: Colour | None = WHITE
    page_colour: Colour | None = BLACK
    link_colour: Colour | None = Colour(0, 0, 0.93)
    fill: str = "currentcolor"
    has_shadow: bool = False
    has_stroke: bool = False
    shows_background: bool = False  # The background shows through the letters.
    opacity: float = 1
    font_size: float = _USUAL_PIXELS
    root_font_size: float = _USUAL_PIXELS
    invisible: bool = False
    removed: bool = False
    makes_blocks: bool = False  # of its children, as a flex or grid container does
    box: Box = Box()
    right_to_left: bool = False
    variables: Style = ()

    @property
    def hides_text(self) -> bool:
        """Whether a reader cannot see text that looks like this."""
        if self.removed or self.invisible or self.box.is_out_of_sight:
            return True
        if self.font_size * self.box.scale < _MIN_LEGIBLE_PIXELS:
            return True
        ink = self.colour if self.fill in _AS_IF_NOT_SET else css_colour(self.fill)
        if self.has_shadow or self.has_stroke or self.shows_background:
            ink = None
        return self.opacity * contrast(ink, self.background) < _MIN_CONTRAST


def look_of_page(html: str) -> Look:
    """Return the look of a page's text before any style."""
    has_backdrop = _has_backdrop(html) or _has_backdrop(html.lower())  # The first is far quicker.
    look = Look(not _STANDARD_DOCTYPE.match(html), has_backdrop)
    is_dark = "color-scheme" in html and _DARK_SCHEME.search(html)
    return look._replace(colour=None, background=None) if is_dark else look


def _has_backdrop(html: str) -> bool:
    return any(sign in html for sign in _BACKDROPS)


@lru_cache(maxsize=4096)
def look_of(tag: str, own: Style, parent: Look) -> tuple[Look, bool]:
    """Return an element's look, from its own style and its parent's, and whether it hides text."""
    style, look = dict(own), parent
    if declared := {name: value for name, value in own if name.startswith("--")}:
        look = look._replace(variables=tuple((dict(look.variables) | declared).items()))
        if len(look.variables) > MAX_CSS_VARIABLES:
            raise TooMuchStyleError
    for name, value in own:
        if value.startswith("var("):
            style[name] = _resolved(value, dict(look.variables))
    display = style.get("display", "")
    # A column has no content, unless it floats or its parent makes a block of it.
    is_column = display.startswith("table-column") and not look.makes_blocks
    if display == "none" or (is_column and not is_out_of_flow(style)):
        return look._replace(removed=True), True
    if look.makes_blocks != display.endswith(("flex", "grid")) and display != "contents":
        look = look._replace(makes_blocks=not look.makes_blocks)
    if "all" in style or style.get("animation", "none") != "none":
        # An animation or `all` may change any property, so none of them is known.
        style = dict.fromkeys(("color", "font-size", "visibility", "background-image"), UNKNOWN)
    if "-table" in style and look.quirks:
        # Without a doctype, tables inherit no text style, but inside a webmail's page they may.
        style.setdefault("font-size", "medium")
        look = look if look.colour == look.page_colour else look._replace(colour=None)
    look = _painted(tag, style, _sized(tag, style, look))
    return look, look.hides_text


def _resolved(value: str, variables: dict[str, str]) -> str:
    for _ in range(5):  # a variable may name another
        if not (found := _VARIABLE.fullmatch(value)):
            return value
        value = variables.get(found[1]) or found[2] or UNKNOWN
    return UNKNOWN


def _sized(tag: str, style: dict[str, str], look: Look) -> Look:
    size = look.font_size
    if value := style.get("font-size"):
        found = pixels(_RELATIVE_SIZES.get(value, value), size, look.root_font_size, size)
        size = _USUAL_PIXELS if found is None else found
    visibility = style.get("visibility", "inherit")
    direction = style.get("direction")
    return look._replace(
        font_size=size,
        root_font_size=size if tag == "html" else look.root_font_size,
        invisible=visibility in ("hidden", "collapse")
        or (look.invisible and visibility in _AS_IF_NOT_SET),
        box=box_of(tag, style, look.box, size),
        right_to_left=direction == "rtl" if direction else look.right_to_left,
    )


def _painted(tag: str, style: dict[str, str], look: Look) -> Look:
    def is_set(name: str, otherwise: bool = False) -> bool:
        return style[name] not in ("none", "normal", "0") if name in style else otherwise

    colour, value = look.colour, style.get("color", "inherit")
    if value not in _AS_IF_NOT_SET:
        colour = look.link_colour if value == "linktext" else css_colour(value)
    background = None if look.has_backdrop and is_displaced(style) else look.background
    if value := style.get("background-color", ""):
        own = colour if value == "currentcolor" else css_colour(value)
        own = TRANSPARENT if value in ("inherit", "initial", "unset") else own
        background = painted_over(own, background)
        if background != look.background and (look.invisible or _may_spill(style)):
            background = None
    fade = _FADE.fullmatch(style.get("filter", ""))
    if is_set("background-image") or "inset" in style.get("box-shadow", ""):
        background = None
    is_dark = style.get("color-scheme", "") in ("dark", "only dark", UNKNOWN)
    if is_dark or is_set("mix-blend-mode") or (is_set("filter") and not fade):
        colour = background = None
    opacity = look.opacity
    for value in filter(None, (style.get("opacity"), fade and fade[1])):
        share = pixels(value, whole=1)
        opacity *= 1 if share is None else min(max(share, 0), 1)
    return look._replace(
        colour=colour,
        background=background,
        page_colour=colour if tag == "body" else look.page_colour,
        link_colour=css_colour(link) if (link := style.get("-link-color")) else look.link_colour,
        fill=style.get("-webkit-text-fill-color", look.fill),
        has_shadow=is_set("text-shadow", look.has_shadow),
        has_stroke=is_set("-webkit-text-stroke", look.has_stroke),
        shows_background=look.shows_background or style.get("background-clip") in ("text", UNKNOWN),
        opacity=opacity,
    )


def _may_spill(style: dict[str, str]) -> bool:
    """Return whether the element's text may lie outside its own background."""
    sizes = (pixels(style[name]) for name in ("height", "max-height", "width") if name in style)
    is_small = any(size is not None and size < _USUAL_PIXELS for size in sizes)
    return is_small or style.get("display") == "contents"
