"""A linear pass over HTML, which finds markup that would cost a real parser too much."""

import re
from math import inf

from spamfilter.mail.limits import MAX_HTML_DEPTH, MAX_HTML_TAGS

BLOCKS = frozenset(
    """address article aside blockquote br caption center dd details div dl dt fieldset figcaption
    figure footer form h1 h2 h3 h4 h5 h6 header hr li main nav ol option p pre section summary
    table td textarea th tr ul""".split()  # noqa: SIM905
)
VOID = frozenset(
    "area base br col embed hr img input link meta param source track wbr".split()  # noqa: SIM905
)
_PARAGRAPHS = frozenset(("p", "li", "dd", "dt", "option"))
_CELLS = frozenset(("td", "th"))
_TABLE_PARTS = _CELLS | {"tr", "tbody"}
# Parsers copy these tags with their attributes into each later block, while they are left open.
COPIED = frozenset(
    "a b big code em font i nobr s small strike strong tt u".split()  # noqa: SIM905
)
# Inside these elements a parser follows special rules.
EXCEPTIONS = frozenset(("svg", "math", "select", "template", "object", "applet", "marquee"))
# Each repeat of these tags costs more than the last: a parser merges or compares it with them all.
_COSTLY = frozenset(("html", "body", "option"))
_MAX_COSTLY_CHARACTERS = 20_000
_MAX_COPIED_CHARACTERS = 10_000_000
# An element takes as much memory as this many characters of its attributes.
_ELEMENT_WEIGHT = 100
_MAX_ATTRIBUTES = 200

_SPACE = r" \t\n\r\f"
_ATTRIBUTE = (
    rf"[^{_SPACE}/>][^{_SPACE}/>=]*+"
    rf"""(?:[{_SPACE}]*+=[{_SPACE}]*+(?:"[^"]*+"?|'[^']*+'?|[^{_SPACE}>]*+))?"""
)
ATTRIBUTE = re.compile(_ATTRIBUTE)
# The first group only finds the usual spelling of attributes more quickly than the second would.
_ATTRIBUTES = rf"""(?>[ ][a-z-]++="[^"]*+")*+(?>[{_SPACE}/]++|{_ATTRIBUTE})*+"""
# These do what ".*?" would, but in long strides and not a character at a time.
_IN_COMMENT = r"(?>[^-]++|-(?!-!?>))*+"
_UP_TO_END_TAG = rf"(?>[^<]++|<(?!/(?i:\1)[{_SPACE}/>]))*+"
# Once begun, each branch matches up to the end of the input at worst, so none is ever retried.
MARKUP = re.compile(
    rf"""<(?: !--(?:-?>|{_IN_COMMENT}(?:--!?>)?)
            | ((?i:script|style|title|textarea|xmp|iframe|noembed|noframes)) (?=[{_SPACE}/>])
              ({_ATTRIBUTES}) >? ({_UP_TO_END_TAG})
            | (/?) ([A-Za-z][^{_SPACE}/>]*+) ({_ATTRIBUTES}) >?
            | [!?/][^>]*>? )""",
    re.ASCII | re.VERBOSE,
)


def is_too_nested(*pages: str) -> bool:
    """Return whether parsing these pages might take more than linear time or memory."""
    tags = sum(page.count("<") for page in pages)
    if tags > MAX_HTML_TAGS:
        return True
    if tags <= MAX_HTML_DEPTH and sum(map(len, pages)) <= 20_000:
        return False
    return sum(map(_copied_characters, pages)) > _MAX_COPIED_CHARACTERS


def _copied_characters(html: str) -> float:
    """Return at most how much a parser would copy; infinity if it could be slow otherwise."""
    if "<![CDATA[" in html and re.search("(?i)<svg|<math", html):
        return inf
    names: list[str] = []
    weights = [0]
    costly = copied = 0
    for verbatim, its_attributes, content, closing, name, attributes in MARKUP.findall(html):
        name = name.lower()
        if verbatim:
            attributes = its_attributes
            if "<" in content and _may_be_markup(verbatim, content, names):
                return inf
        if len(attributes) > 400 and _has_too_many(attributes):
            return inf
        if closing and names and names[-1] == name:  # Nearly half of all tags are such.
            del names[-1], weights[-1]
        elif name in _TABLE_PARTS and "table" not in names:
            continue
        elif closing or name in _TABLE_PARTS or (name in _PARAGRAPHS and names[-1:] == [name]):
            del names[_depth_after_closing(name, names) :]
            del weights[len(names) + 1 :]
        if name and not closing and name not in VOID:
            names.append(name)
            weight = _ELEMENT_WEIGHT + len(attributes) if name in COPIED else 0
            weights.append(weights[-1] + weight)
            if name in _COSTLY:
                costly += 10 if name == "option" else len(attributes)
            if len(names) > MAX_HTML_DEPTH or costly > _MAX_COSTLY_CHARACTERS or name == "frameset":
                return inf
        copied += weights[-1]
    return copied


def _may_be_markup(name: str, content: str, names: list[str]) -> bool:
    """Return whether a parser might see tags in this element's text, or end it elsewhere."""
    hides_its_end = name.lower() == "script" and "<!--" in content and "<script" in content.lower()
    return hides_its_end or not EXCEPTIONS.isdisjoint(names)


def _has_too_many(attributes: str) -> bool:
    return len(ATTRIBUTE.findall(attributes)) > _MAX_ATTRIBUTES


def _depth_after_closing(name: str, names: list[str]) -> int:
    """Return how many elements stay open. Only those that a parser is sure to close are closed."""
    if names and names[-1] == name:
        return len(names) - 1
    closes_cells = name == "table" or name in _TABLE_PARTS
    outside_a_cell = False
    for depth in range(len(names) - 1, -1, -1):
        inner = names[depth]
        outside_a_cell = inner in COPIED or (outside_a_cell and inner not in _CELLS)
        if inner == name:
            return len(names) if outside_a_cell and closes_cells else depth
        if inner == "table" or inner in EXCEPTIONS or not (closes_cells or inner in _PARAGRAPHS):
            break
    return len(names)
