"""Linear passes over HTML, for markup that would cost a real parser too much."""

import re

from spamfilter.mail.limits import MAX_HTML_DEPTH, MAX_HTML_TAGS

BLOCKS = frozenset(
    """address article aside blockquote br caption center dd details div dl dt fieldset figcaption
    figure footer form h1 h2 h3 h4 h5 h6 header hr li main nav ol option p pre section summary
    table td textarea th tr ul""".split()  # noqa: SIM905
)
_VOID = frozenset(
    "area base br col embed hr img input link meta param source track wbr".split()  # noqa: SIM905
)
_END_TAG_OPTIONAL = frozenset(("p", "li", "dd", "dt", "option", "td", "th", "tr", "tbody"))
_CLOSES_ALL_INSIDE = frozenset(("td", "th", "tr", "table"))
# Parsers copy these, attributes and all, into each block that follows while they are left open.
_COPIED = frozenset(
    "a b big code em font i nobr s small strike strong tt u".split()  # noqa: SIM905
)
_MERGED = frozenset(("html", "body"))
_MAX_COPIED_CHARACTERS = 20_000_000
# An element takes as much memory as this many characters of its attributes.
_ELEMENT_WEIGHT = 100
_MAX_ATTRIBUTES = 200

# Once begun, each branch matches up to the end of the input at worst, so none is ever retried.
_MARKUP = re.compile(
    r"""<(?: !--(?:-?>|.*?(?:--!?>|\Z))
           | (script|style|title)(?=[\s/>]).*?(?:</\1[^>]*>?|\Z)
           | (/?)([a-z][^\s/>]*) ((?:[^>=]+|=\s*(?:"[^"]*"?|'[^']*'?)?)*+) >?
           | [!?/][^>]*>? )""",
    re.ASCII | re.DOTALL | re.IGNORECASE | re.VERBOSE,
)
_ATTRIBUTE = re.compile(r"""[^\s/=]+(?:=(?:"[^"]*"|'[^']*')?)?""")


def is_too_nested(html: str) -> bool:
    """Whether building a tree could take more than linear time or memory. Errs toward yes."""
    tags = html.count("<")
    if tags > MAX_HTML_TAGS:
        return True
    if tags <= MAX_HTML_DEPTH and len(html) <= 20_000:
        return False
    names: list[str] = []
    weights = [0]
    merged = copied = 0
    for _, closing, name, attributes in _MARKUP.findall(html):
        name = name.lower()
        if len(attributes) > 2 * _MAX_ATTRIBUTES and _has_too_many(attributes):
            return True
        if closing or (name in _END_TAG_OPTIONAL and names and names[-1] == name):
            del names[_depth_after_closing(name, names) :]
            del weights[len(names) + 1 :]
        if name and not closing and name not in _VOID:
            names.append(name)
            weights.append(weights[-1] + (name in _COPIED) * (_ELEMENT_WEIGHT + len(attributes)))
            merged += (name in _MERGED) * len(attributes) * _ELEMENT_WEIGHT
        copied += weights[-1]
        if len(names) > MAX_HTML_DEPTH or copied + merged * 10 > _MAX_COPIED_CHARACTERS:
            return True
    return False


def _has_too_many(attributes: str) -> bool:
    return len(_ATTRIBUTE.findall(attributes)) > _MAX_ATTRIBUTES


def _depth_after_closing(name: str, names: list[str]) -> int:
    """An end tag counts only where a parser is sure to honour it."""
    for depth in range(len(names) - 1, -1, -1):
        if names[depth] == name:
            return depth
        if name in _CLOSES_ALL_INSIDE:
            if names[depth] == "table":
                break
        elif names[depth] not in ("p", "li", "dd", "dt"):
            break
    return len(names)


def drop_tags(html: str) -> str:
    """The text alone, with a line break for each block."""
    from html import unescape

    text = _MARKUP.sub(lambda tag: "\n" if (tag[3] or "").lower() in BLOCKS else "", html)
    # Python refuses to read a number of thousands of digits.
    return unescape(re.sub(r"&#0*(\d{1,8})\d*", r"&#\1", text))
