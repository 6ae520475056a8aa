"""Each element's style, roughly and in linear time, for a page whose CSS is past the limits.

Only plain declarations that can hide text are read, and a rule applies to whatever has the last
id, class or tag of its selector. So it errs toward hiding, lest more CSS make hidden text count.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING

from spamfilter.mail.html.cascade import Style, hints_of, media_applies
from spamfilter.mail.limits import MAX_ROUGH_VALUES

if TYPE_CHECKING:
    from selectolax.lexbor import LexborHTMLParser, LexborNode

_COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)", re.DOTALL)
_BRACE = re.compile(r"([^{}]*+)([{}]|\Z)")
_DECLARATION = re.compile(
    r"(?<![^;\s])(display|visibility|opacity|font-size|color|background(?:-color)?|position|left|top"
    r"|text-indent|overflow|(?:max-)?(?:height|width))\s*+:\s*+([^;!]{1,40}+)"
)
_HIDES = {("display", "none"), ("visibility", "hidden"), ("visibility", "collapse")}
_SIMPLE = re.compile(r"[.#]?[\w-]+|\*")
_ATTRIBUTE_TEST = re.compile(r"\[[^\[\]]*+\]")


class RoughCascade:
    """The styles of one page's elements."""

    def __init__(self, tree: "LexborHTMLParser") -> None:
        self._values: set[tuple[str, str]] = set()
        self._rules: dict[str, dict[str, str]] = defaultdict(dict)  # by "tag", ".class" or "#id"
        nodes = [node for node in tree.root.traverse() if node.tag] if tree.root else []
        in_use = {key for node in nodes for key in _keys(node.tag or "", node.attributes)}
        for sheet in tree.tags("style"):
            if media_applies(sheet.attributes.get("media") or ""):
                for selectors, block in _rules(_COMMENT.sub("", sheet.text()).lower()):
                    keys = in_use.intersection(map(_last_key, selectors.split(",")))
                    style = self._declared(block) if keys else {}
                    for key in keys:
                        self._rules[key] = _merged(self._rules[key], style)

    def style_of(self, node: "LexborNode", tag: str, attributes: dict[str, str | None]) -> Style:
        """Return the properties that are set on the element itself."""
        style = dict(hints_of(tag, attributes))
        for key in _keys(tag, attributes):
            style = _merged(style, self._rules.get(key, {}))
        inline = _COMMENT.sub("", attributes.get("style") or "").lower()
        return tuple(_merged(style, self._declared(inline)).items())

    def _declared(self, block: str) -> dict[str, str]:
        style: dict[str, str] = {}
        for name, value in _DECLARATION.findall(block):
            name = "background-color" if name == "background" else name
            style = _merged(style, {name: value.strip()})
        # Each new value has to be parsed. Past the limit, it is taken to hide its text.
        if len(self._values) >= MAX_ROUGH_VALUES and not self._values.issuperset(style.items()):
            return {"display": "none"}
        self._values.update(style.items())
        return style


def _merged(earlier: dict[str, str], later: dict[str, str]) -> dict[str, str]:
    """Return the later values, unless an earlier one hides, as it may be the one that wins."""
    return earlier | {n: value for n, value in later.items() if (n, earlier.get(n)) not in _HIDES}


def _keys(tag: str, attributes: dict[str, str | None]) -> list[str]:
    classes = [f".{name}" for name in (attributes.get("class") or "").lower().split()]
    return ["*", tag, *classes, f"#{attributes.get('id') or ''}".lower()]


def _last_key(selector: str) -> str:
    """Return the last id, class or tag of a selector, or "" if it depends on a state."""
    plain = _ATTRIBUTE_TEST.sub("", selector)
    return "" if ":" in plain else "".join(_SIMPLE.findall(plain)[-1:])


def _rules(css: str) -> Iterator[tuple[str, str]]:
    """Yield the selectors and the declarations of each rule that holds on every screen."""
    preludes: list[str] = []
    skipped_from = None  # the depth of a block that does not always apply
    for text, brace in _BRACE.findall(css):
        if brace == "{":
            preludes.append(prelude := text.rpartition(";")[2].strip())
            applies = prelude.startswith("@media") and media_applies(prelude[6:])
            if skipped_from is None and prelude.startswith("@") and not applies:
                skipped_from = len(preludes)
        elif preludes:
            if skipped_from is None:
                yield preludes[-1], text
            skipped_from = None if skipped_from == len(preludes) else skipped_from
            preludes.pop()
