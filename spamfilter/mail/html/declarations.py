"""The CSS declarations that bear on whether text can be seen."""

import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from spamfilter.mail.html.caching import cached_up_to
from spamfilter.mail.html.colours import css_colour
from spamfilter.mail.html.lengths import pixels

# This stands for a value that was not worked out. Such a value never hides text.
UNKNOWN = "unknown"

_COLOURS = ("color", "background-color", "-webkit-text-fill-color")
_LENGTHS = frozenset(
    """font-size left top right bottom margin-left margin-top text-indent width height max-width
    max-height min-width min-height""".split()  # noqa: SIM905
)
_OTHERS = frozenset(
    """display visibility content-visibility opacity overflow position float clip clip-path
    transform translate scale zoom filter background-image background-clip text-shadow box-shadow
    mix-blend-mode color-scheme direction unicode-bidi animation all font background margin
    inset padding padding-top padding-bottom padding-left padding-right
    -webkit-text-stroke""".split()  # noqa: SIM905
)
_ALIASES = {
    **dict.fromkeys(("overflow-x", "overflow-y"), "overflow"),
    **{
        f"-webkit-{name}": name for name in ("background-clip", "transform", "clip-path", "opacity")
    },
    "-webkit-text-stroke-width": "-webkit-text-stroke",
    "animation-name": "animation",
    "backdrop-filter": "box-shadow",  # both paint behind the text
}
_NAMES = frozenset((*_COLOURS, *_LENGTHS, *_OTHERS, *_ALIASES))
_SIDES = {"margin": ("margin-top", "margin-left"), "inset": ("top", "left")}
# Browsers pass over a declaration with any other word, and keep the one before it.
_KEYWORD = re.compile(r"inherit|initial|unset|revert(?:-layer)?|.*[(].*|-.*")
_COLOUR_WORD = re.compile(
    r"currentcolor|(?:accent|active|button|canvas|caption|field|gray|highlight|inactive|info|link"
    r"|mark|menu|scroll|selected|threed|visited|window|app|background)[a-z]*"
)
_OUTSIDE, _INSIDE = "(?:block|inline)", "(?:flow|flow-root|flex|grid|table|ruby|math)"
_KEYWORDS = {
    "display": re.compile(
        r"none|contents|ruby-text|(?:inline-)?(?:block|flex|grid|table)|-webkit-(?:inline-)?(?:box|flex)"
        r"|table-(?:(?:row|column)(?:-group)?|(?:header|footer)-group|cell|caption)"
        rf"|{_OUTSIDE}|(?:{_OUTSIDE} )?{_INSIDE}|{_INSIDE} {_OUTSIDE}"
        rf"|(?:{_OUTSIDE} )?(?:flow(?:-root)? )?list-item(?: {_OUTSIDE})?(?: flow(?:-root)?)?"
    ),
    "visibility": re.compile("visible|hidden|collapse"),
    **dict.fromkeys(_COLOURS, _COLOUR_WORD),
}
_FONT_SIZE_WORD = re.compile(r"(?:x{1,3}-)?(?:small|large)|medium|smaller|larger|math")
_HASHLESS = re.compile(r"[0-9a-f]{3}|[0-9a-f]{6}")
_MAX_VALUE_CHARACTERS = 120

# Where every semicolon ends a declaration, each can be parsed once for all mail.
_STRING = r""""[^";\\\n\r\f]*+"|'[^';\\\n\r\f]*+'"""
_SPLITS_PLAINLY = re.compile(
    rf"""(?>[^"'(){{}}\[\]\\/]++|/(?!\*)|{_STRING}|\((?:{_STRING}|[^;(){{\["'\\*]*+)\))*+"""
)
_NAME = "|".join(sorted(_NAMES))
# Choosing among the names is far slower in either letter case, so only capitals lead to that.
_THAT_MATTER = re.compile(
    rf";[ \t\r\n\f]*+((?:--[^;:]*+|{_NAME}|(?=[a-z-]*+[A-Z])(?ai:{_NAME}))[ \t\r\n\f]*+:[^;]*+)"
)
# Most values are a few keywords, colours and lengths, which need no parser to tell them apart.
_PLAIN_WORD = re.compile(
    r"rgba?\([\d., ]{1,40}\)|[a-z]{1,20}(?:-[a-z]{1,20}){0,2}|#[0-9a-f]{3,8}"
    r"|-?(?:\d{0,5}\.)?\d{1,5}(?:px|pt|r?em|%)?"
)
_PLAIN_DECLARATION = re.compile(
    rf"([a-z][a-z-]*+) *+:((?: *+(?:{_PLAIN_WORD.pattern})(?![^ \r\n\t!])){{1,8}})"
    r" *+(!important)?[ \r\n\t]*+"
)


class Declaration(NamedTuple):
    """One property, never a shorthand, with its value as text."""

    name: str
    value: str
    important: bool = False


def of_text(text: str, quirks: bool) -> tuple[Declaration, ...]:
    """Return the declarations in a style attribute or a rule. `quirks` is for no doctype."""
    splits = _SPLITS_PLAINLY.fullmatch(text)
    found: list[Declaration] = []
    for piece in _THAT_MATTER.findall(f";{text}") if splits else [text]:
        found += _parsed(piece, quirks)
    return tuple(found)


def matters(name: str) -> bool:
    """Return whether a property bears on whether text can be seen."""
    return name.lower() in _NAMES or name.startswith("--")


@cached_up_to(300_000)
def _parsed(style: str, quirks: bool) -> tuple[Declaration, ...]:
    plain = style.isascii() and _PLAIN_DECLARATION.fullmatch(style.lower())
    if plain and matters(plain[1]):
        return tuple(_declared(plain[1], _PLAIN_WORD.findall(plain[2]), bool(plain[3]), quirks))
    from tinycss2 import parse_blocks_contents

    return of_block(parse_blocks_contents(style, skip_comments=True), quirks)


def of_block(nodes: Iterable[Any], quirks: bool) -> tuple[Declaration, ...]:
    """Return the valid declarations among tinycss2's nodes, in order."""
    found: list[Declaration] = []
    for node in nodes:
        if node.type == "declaration" and matters(node.name):
            name = node.name if node.name.startswith("--") else node.lower_name
            words = [_text(token) for token in node.value if token.type != "whitespace"]
            found += _declared(name, words, node.important, quirks)
    return tuple(found)


def _declared(name: str, words: list[str], important: bool, quirks: bool) -> Iterator[Declaration]:
    for longhand, value in _longhands(_ALIASES.get(name, name), words) if words else ():
        if valid := _valid(longhand, value, quirks):
            yield Declaration(longhand, valid, important)


def _text(token: Any) -> str:
    text: str = token.serialize()
    if len(text) > _MAX_VALUE_CHARACTERS:
        return "unknown()"
    return text if "--" in text else text.lower()  # the names of variables have case


def _longhands(name: str, words: list[str]) -> Iterator[tuple[str, str]]:
    if name == "font":
        sizes = (word for word in words if _is_font_size(word))
        yield "font-size", next(sizes, words[0] if words == ["inherit"] else UNKNOWN)
    elif name == "background":
        colours = [w for w in words if css_colour(w) or _COLOUR_WORD.fullmatch(w) or "var(" in w]
        images = [word for word in words if "(" in word and word not in colours]
        is_hashless = len(words) == 1 and _HASHLESS.fullmatch(words[0])
        yield "background-color", (colours or (words if is_hashless else ["transparent"]))[-1]
        yield "background-image", UNKNOWN if images else "none"
        if "text" in words:
            yield "background-clip", "text"
    elif name in _SIDES:
        # The order is top, right, bottom, left, and a missing side copies the one across.
        left = words[3] if len(words) > 3 else words[min(len(words) - 1, 1)]
        yield from zip(_SIDES[name], (words[0], left), strict=True)
    else:
        value = " ".join(words)
        yield name, value if len(value) <= _MAX_VALUE_CHARACTERS else UNKNOWN


def _is_font_size(word: str) -> bool:
    """Return whether a word of the `font` shorthand is its size. A bare number is its weight."""
    is_length = pixels(word) is not None and (word == "0" or not word.isdigit())
    return is_length or bool(_FONT_SIZE_WORD.fullmatch(word))


def _valid(name: str, value: str, quirks: bool) -> str:
    """Return the value as a browser takes it, or "" if it would pass over it."""
    if name in _LENGTHS and not quirks and value[-1:].isdigit() and pixels(value):
        return ""  # Browsers pass over a length without a unit.
    if name == "font-size" and (pixels(value) or 0) < 0 and "(" not in value:
        return ""
    if name in _COLOURS:
        if quirks and _HASHLESS.fullmatch(value):
            return f"#{value}"
        if css_colour(value):
            return value
    if name == "display" and value.startswith("-"):  # Other browsers' values are not valid.
        return value if _KEYWORDS[name].fullmatch(value) else ""
    if name not in _KEYWORDS or value == UNKNOWN or _KEYWORD.fullmatch(value):
        return value
    return value if _KEYWORDS[name].fullmatch(value) else ""
