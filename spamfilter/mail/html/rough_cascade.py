"""Each element's style, roughly and in linear time, for a page whose CSS is past the limits.

Rules that no element uses are passed over unparsed, each distinct declaration is parsed once, and
variables and the specificity of selectors are ignored. What is still too much errs toward hiding,
lest more CSS make hidden text count.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

from spamfilter.mail.html import declarations
from spamfilter.mail.html.cascade import Style, hints_of
from spamfilter.mail.html.finder import Allowance, Finder, TooMuchStyleError
from spamfilter.mail.html.selectors import parse_selectors
from spamfilter.mail.html.sheets import media_applies

if TYPE_CHECKING:
    from selectolax.lexbor import LexborHTMLParser, LexborNode

# Values by rank and property. A later one replaces one of its rank, and the highest rank wins.
Ranked = dict[tuple[int, str], str]
_HIDING_RANK = 2  # above the plain and the important, as its selector may be the one that wins
_HIDES = {("display", "none"), ("visibility", "hidden"), ("visibility", "collapse")}

_COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)|<!--|-->", re.DOTALL)
_BRACE = re.compile(r"([^{}]*+)([{}]|\Z)")
_SELECTOR = re.compile(r"(?>[^,(]++|\([^)]*+)++")  # up to a comma outside brackets
_KEY = re.compile(r"[.#]?[\w-]+|\*")  # a class, an id or a tag
_CONDITION = re.compile(r"\[[^\[\]]*+\]|\([^()]*+\)|:[\w-]*+")
_MAX_CHARACTERS = 200  # of a selector or a declaration, so that tinycss2 never fails on it


class RoughCascade:
    """The styles of one page's elements."""

    def __init__(
        self, tree: "LexborHTMLParser", html: str, quirks: bool, allowance: Allowance
    ) -> None:
        self._quirks, self._allowance = quirks, allowance
        self._finder = Finder(tree, html, allowance)
        self._parsed: dict[str, Ranked] = {}
        self._rules: dict[str | int, Ranked] = defaultdict(dict)  # by key, or by `mem_id`
        nodes = [node for node in tree.root.traverse() if node.tag] if tree.root else []
        self._in_use = {key for node in nodes for key in _keys(node.tag or "", node.attributes)}
        for sheet in tree.tags("style"):
            if media_applies(sheet.attributes.get("media") or ""):
                for selectors, block in _rules(_COMMENT.sub("", sheet.text())):
                    distinct = dict.fromkeys(_SELECTOR.findall(selectors))
                    targets = {key for one in distinct for key in self._targets(one)}
                    style = self._declared(block) if targets else {}
                    for target in targets:
                        self._rules[target] |= style

    def style_of(self, node: "LexborNode", tag: str, attributes: dict[str, str | None]) -> Style:
        """Return the properties that are set on the element itself."""
        ranked: Ranked = {}
        for key in _keys(tag, attributes):
            ranked |= self._rules.get(key, {})
        ranked |= self._rules.get(node.mem_id, {})
        ranked |= self._declared(_COMMENT.sub("", attributes.get("style") or ""))
        winners = {name: value for (_, name), value in sorted(ranked.items())}
        return tuple((dict(hints_of(tag, attributes)) | winners).items())

    def _targets(self, selector: str) -> list[str] | list[int]:
        """Return the elements that a selector picks, or else its last key."""
        selector = " ".join(selector.split())
        keys = _KEY.findall(_CONDITION.sub(" ", selector).lower())
        if "\\" not in selector and not self._in_use.issuperset(keys):
            return []
        if not _KEY.fullmatch(selector) and len(selector) <= _MAX_CHARACTERS:
            with suppress(TooMuchStyleError):
                self._allowance.spend(1 + 3 * len(selector))
                read = parse_selectors(selector)
                picks = [each for one in read if one.exact for each in self._finder.picked(one)]
                self._allowance.spend(len(picks))
                return picks
        return [] if ":" in selector else keys[-1:]

    def _declared(self, block: str) -> Ranked:
        style: Ranked = {}
        for piece in block.split(";"):
            name = piece.partition(":")[0].strip()
            if "\\" in name or (declarations.matters(name) and not name.startswith("--")):
                style |= self._declaration(" ".join(piece.split())[:_MAX_CHARACTERS])
        return style

    def _declaration(self, text: str) -> Ranked:
        if text not in self._parsed:
            try:
                self._allowance.spend(characters=len(text))
            except TooMuchStyleError:
                return {(_HIDING_RANK, "display"): "none"}
            self._parsed[text] = {
                (_HIDING_RANK if (name, value) in _HIDES else important, name): value
                for name, value, important in declarations.of_text(text, self._quirks)
                if not name.startswith("--")
            }
        return self._parsed[text]


def _keys(tag: str, attributes: dict[str, str | None]) -> list[str]:
    classes = [f".{name}" for name in (attributes.get("class") or "").lower().split()]
    return ["*", tag, *classes, f"#{attributes.get('id') or ''}".lower()]


def _rules(css: str) -> Iterator[tuple[str, str]]:
    """Yield the selectors and the declarations of each rule that holds on every screen."""
    preludes: list[str] = []
    skipped_from = None  # the depth of a block that does not always apply
    for text, brace in _BRACE.findall(css):
        if brace == "{":
            preludes.append(prelude := text.rpartition(";")[2].strip())
            applies = prelude.lower().startswith("@media") and media_applies(prelude[6:])
            if skipped_from is None and prelude.startswith("@") and not applies:
                skipped_from = len(preludes)
        elif preludes:
            if skipped_from is None:
                yield preludes[-1], text
            skipped_from = None if skipped_from == len(preludes) else skipped_from
            preludes.pop()
