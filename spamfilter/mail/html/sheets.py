"""The rules of a style sheet, read only as far as they could apply to a page.

Most of a mailing's rules are for classes that it does not use, and tinycss2 is slow. So a regular
expression splits a sheet into rules for as long as its syntax is plain, and only the rules that the
page may use are parsed. From the first unusual rule on, tinycss2 reads everything.
"""

import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from spamfilter.mail.html import declarations
from spamfilter.mail.html.caching import cached_up_to
from spamfilter.mail.html.declarations import Declaration
from spamfilter.mail.html.selectors import Selector, parse_selectors, read_selectors

# Every screen is at least 199 pixels wide, so these media queries always hold.
_EVERY_SCREEN = re.compile(r"(?:only)?(?:all|screen)?(?:(?:and)?\(min-width:1?\d?\d(?:px)?\))?")
_NO_SCREEN = re.compile(r"(?:only)?(?:print|speech)(?:and.*)?|not(?:all|screen)")
_CONDITIONAL = ("supports", "layer", "container", "scope")
_EVERY_ELEMENT = Selector(((" ", "*"),), (999, 0, 0), exact=False)

# Plain CSS has no braces in its strings and brackets, and no escapes outside its strings.
_STRING = "|".join(rf"{q}(?>[^{q}\\\n\r\f{{}}]++|\\[^\n\r\f{{}}])*+{q}" for q in "'\"")
_IN_BRACKETS = rf"""[^"'()\[\]{{}}\\/]++|/(?!\*)|{_STRING}"""
_COMMENT = r"/\*.*?\*/"
_PLAIN = (
    rf"(?>{_IN_BRACKETS}|{_COMMENT}|\[(?>{_IN_BRACKETS})*+\]"
    rf"|\((?>{_IN_BRACKETS}|\((?>{_IN_BRACKETS})*+\))*+\))*+"
)
_RULE = re.compile(
    rf"(?>[ \t\r\n]++|{_COMMENT})*+({_PLAIN})\{{({_PLAIN}(?>\{{{_PLAIN}\}}{_PLAIN})*+)\}}", re.S
)
# An address without quotes ends at its first bracket, even within what looks like a string.
_ODD_ADDRESS = re.compile(r"""url\([ \t\r\n\f]*+(?!["'])[^()"']*+[("']""", re.IGNORECASE)
_MEDIA = re.compile(r"@media[ \t\r\n]([\w\s(),.:-]*)", re.ASCII)
_PLAIN_SELECTORS = re.compile(r"[\w\s.#,:*>+~-]*", re.ASCII)
_CONDITION = re.compile(rf"\[(?>{_IN_BRACKETS})*+\]|\((?>{_IN_BRACKETS})*+\)")
_NAME = re.compile(r"(?<!:)[.#]-?[a-z_][\w-]*")


class Rule(NamedTuple):
    """A rule that bears on whether text can be seen."""

    selectors: list[Selector]
    declarations: tuple[Declaration, ...]
    certain: bool  # it applies on every screen


class _Unparsed(NamedTuple):
    names: list[tuple[str, ...]]  # the classes and ids that each of its selectors needs
    selectors: str
    block: str
    certain: bool


def rules_of(css: str, names: set[str], quirks: bool) -> Iterator[Rule]:
    """Yield the rules that may apply to a page with these ".class" and "#id" names, in order."""
    for rule in _split(css, quirks):
        if isinstance(rule, Rule):
            yield rule
        elif any(map(names.issuperset, rule.names)) and (
            found := declarations.of_text(rule.block, quirks)
        ):
            yield Rule(parse_selectors(rule.selectors), found, rule.certain)


def media_applies(media: str) -> bool | None:
    """Return whether a media query holds on a screen, or None if that depends on the screen."""
    queries = "".join(media.lower().split()).split(",")
    if any(map(_EVERY_SCREEN.fullmatch, queries)):
        return True
    return False if all(map(_NO_SCREEN.fullmatch, queries)) else None


@cached_up_to(400_000)  # A sender's mailings share their sheets.
def _split(css: str, quirks: bool) -> list[_Unparsed | Rule]:
    rules: list[_Unparsed | Rule] = []
    plain, rest = ([], css) if _ODD_ADDRESS.search(css) else _plain_rules(css)
    for prelude, block in plain:
        inner, certain = [(prelude, block)], True
        if media := _MEDIA.fullmatch(prelude):
            applies = media_applies(media[1])
            inner, certain = [] if applies is False else _plain_rules(block)[0], bool(applies)
        unparsed = [_unparsed(*rule, certain) for rule in inner]
        if all(unparsed):
            rules += filter(None, unparsed)
        elif prelude.strip() != "@font-face":
            rules += _parsed(f"{prelude}{{{block}}}", quirks)
    return rules + _parsed(rest, quirks) if "{" in rest else rules


def _plain_rules(css: str) -> tuple[list[tuple[str, str]], str]:
    """Return the prelude and the block of each rule before the first unusual one, and the rest."""
    rules, position = [], 0
    while rule := _RULE.match(css, position):
        rules.append((rule[1], rule[2]))
        position = rule.end()
    return rules, css[position:]


def _unparsed(selectors: str, block: str, certain: bool) -> _Unparsed | None:
    """Return a rule with the names that it needs, or None if only tinycss2 can tell what it is."""
    needed = _CONDITION.sub(" ", selectors).lower()
    if "{" in block or "-->" in needed or not _PLAIN_SELECTORS.fullmatch(needed):
        return None
    names = [tuple(_NAME.findall(selector)) for selector in needed.split(",")]
    return _Unparsed(names, selectors, block, certain)


def _parsed(css: str, quirks: bool) -> list[Rule]:
    from tinycss2 import parse_stylesheet

    return list(_rules(parse_stylesheet(css, skip_comments=True), quirks, certain=True))


def _rules(
    nodes: Iterable[Any], quirks: bool, certain: bool, nested: bool = False
) -> Iterator[Rule]:
    from tinycss2 import parse_blocks_contents, parse_rule_list, serialize

    for node in nodes:
        is_style_rule = node.type == "qualified-rule"
        if is_style_rule or (nested and node.type == "at-rule" and node.content):
            inside = parse_blocks_contents(node.content)
            if found := declarations.of_block(inside, quirks):
                # The elements that a nested rule picks are not worked out.
                selectors = [_EVERY_ELEMENT] if nested else read_selectors(node.prelude)
                yield Rule(selectors, found, certain)
            yield from _rules(inside, quirks, certain, nested=True)
        elif node.type == "at-rule" and node.content:
            is_media = node.lower_at_keyword == "media"
            applies = media_applies(serialize(node.prelude)) if is_media else None
            if applies is not False and (is_media or node.lower_at_keyword in _CONDITIONAL):
                yield from _rules(parse_rule_list(node.content), quirks, certain and bool(applies))
