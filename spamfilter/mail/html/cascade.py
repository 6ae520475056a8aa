"""Each element's style: from the browser's defaults, its attributes, style sheets and `style`."""

import os
from collections import defaultdict
from functools import lru_cache
from operator import itemgetter
from typing import TYPE_CHECKING, NamedTuple

from spamfilter.mail.html import declarations
from spamfilter.mail.html.colours import from_attribute
from spamfilter.mail.html.declarations import UNKNOWN, Declaration
from spamfilter.mail.html.finder import Allowance, Finder
from spamfilter.mail.html.selectors import Specificity
from spamfilter.mail.html.sheets import media_applies, rules_of

if TYPE_CHECKING:
    from selectolax.lexbor import LexborHTMLParser, LexborNode

Style = tuple[tuple[str, str], ...]  # each property with its value; of two, the later counts

_OWN_LOOK = (("color", UNKNOWN), ("background-color", UNKNOWN), ("font-size", UNKNOWN))
_DEFAULTS: dict[str, Style] = {
    **dict.fromkeys(("button", "select", "textarea", "mark", "svg"), _OWN_LOOK),
    **dict.fromkeys(("datalist", "rp"), (("display", "none"),)),
    "bdo": (("unicode-bidi", "bidi-override"),),
    "table": (("-table", "yes"),),  # names with one hyphen in front are not CSS, but our own
}
_WITH_BACKGROUND = ("body", "table", "thead", "tbody", "tfoot", "tr", "td", "th", "marquee")
# This stands for <font> in simplified HTML. It is random, so that no sender can write it.
STAND_IN_FONT = f"font-{os.urandom(8).hex()}"
_FONTS = ("font", STAND_IN_FONT)
_SVG = ("svg", "g", "text", "tspan")
# An attribute's property, the tags on which it counts (or all), and the value if that is fixed.
_HINTS = {
    "bgcolor": ("background-color", _WITH_BACKGROUND, ""),
    "background": ("background-image", _WITH_BACKGROUND, UNKNOWN),
    "color": ("color", _FONTS, ""),
    "size": ("font-size", _FONTS, "medium"),
    "text": ("color", ("body",), ""),
    "link": ("-link-color", ("body",), ""),
    "href": ("color", ("a",), "linktext"),
    "hidden": ("display", (), "none"),
    "popover": ("display", (), "none"),
    **{name: (name, _SVG, "") for name in ("display", "visibility", "opacity", "font-size")},
    "dir": ("direction", (), ""),
}
_STYLING_ATTRIBUTES = frozenset((*_HINTS, "style"))


class _Match(NamedTuple):
    specificity: Specificity
    declarations: tuple[Declaration, ...]
    certain: bool


class Cascade:
    """The styles of one page's elements."""

    def __init__(
        self, tree: "LexborHTMLParser", html: str, quirks: bool, allowance: Allowance
    ) -> None:
        self._quirks, self._allowance = quirks, allowance
        self._inline: dict[str, tuple[Declaration, ...]] = {}
        self._matches: list[_Match] = []
        self._matched: dict[int, list[int]] = defaultdict(list)  # places in those, by `mem_id`
        self._styles: dict[tuple[object, ...], Style] = {}  # A page's elements are much alike.
        if sheets := tree.tags("style"):
            self._finder = Finder(tree, html, allowance)
            for sheet in sheets:
                self._apply(sheet)

    def style_of(self, node: "LexborNode", tag: str, attributes: dict[str, str | None]) -> Style:
        """Return the properties that are set on the element itself."""
        matched = self._matched.get(node.mem_id, ()) if self._matched else ()
        if not matched and _STYLING_ATTRIBUTES.isdisjoint(attributes) and tag != "dialog":
            return _DEFAULTS.get(tag, ())
        hints, text = hints_of(tag, attributes), attributes.get("style")
        if text:
            if text not in self._inline:
                self._allowance.spend(characters=len(text))
                self._inline[text] = declarations.of_text(text, self._quirks)
            if steps := len(self._inline[text]) // 4:
                self._allowance.spend(steps)
        elif not matched:
            return hints
        if (style := self._styles.get(key := (hints, text, *matched))) is None:
            matches = [self._matches[place] for place in matched]
            if text:
                matches.append(_Match((1000, 0, 0), self._inline[text], True))
            style = self._styles[key] = _cascaded(hints, matches)
        return style

    def _apply(self, sheet: "LexborNode") -> None:
        css, attributes = sheet.text(), sheet.attributes
        applies = media_applies(attributes.get("media") or "")
        if applies is False:
            return
        certain = bool(applies) and (attributes.get("type") or "text/css").lower() == "text/css"
        self._allowance.spend(characters=len(css))
        for rule in rules_of(css, self._finder.names, self._quirks):
            picks = list(map(self._finder.picked, rule.selectors))
            if not any(picks):
                continue
            # Browsers drop a whole rule for one selector that they cannot read.
            is_sure = certain and rule.certain and all(map(self._finder.is_exact, rule.selectors))
            for selector, elements in zip(rule.selectors, picks, strict=True):
                if not elements:
                    continue
                self._allowance.spend(len(elements) * (1 + len(rule.declarations)))
                for element in elements:
                    self._matched[element].append(len(self._matches))
                self._matches.append(_Match(selector.specificity, rule.declarations, is_sure))


def hints_of(tag: str, attributes: dict[str, str | None]) -> Style:
    """Return what the tag and HTML's own attributes say, as CSS."""
    hints = _DEFAULTS.get(tag, ())
    for name, value in attributes.items():
        if name in _HINTS:
            hints += _hint(tag, name, value[:200] if value and name != "href" else "")
    if tag == "dialog" and "open" not in attributes:
        hints += (("display", "none"),)
    return hints


@lru_cache(maxsize=4096)
def _hint(tag: str, attribute: str, value: str) -> Style:
    name, tags, fixed = _HINTS[attribute]
    if tags and tag not in tags:
        return ()
    value = fixed or (from_attribute(value) if "color" in name else value.strip().lower())
    return ((name, value),) if value else ()


def _cascaded(hints: Style, matches: list[_Match]) -> Style:
    """Return the winning values. Where a rule that may not apply would win, it is unknown."""
    style = dict(hints)
    matches = sorted(matches, key=itemgetter(0))
    for important in (False, True):
        for _, found, certain in matches:
            for name, value, is_important in found:
                if is_important == important:
                    if name == "all":
                        style.clear()
                    style[name] = value if certain or style.get(name) == value else UNKNOWN
    return tuple(style.items())
