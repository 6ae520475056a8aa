"""Finding a page's elements by selector, within a limit on the work that one message may cause."""

import re
from collections import defaultdict
from functools import cached_property
from typing import TYPE_CHECKING

from spamfilter.mail.html.selectors import Selector, picked
from spamfilter.mail.limits import MAX_CSS_CHARACTERS, MAX_SELECTOR_STEPS

if TYPE_CHECKING:
    from selectolax.lexbor import LexborHTMLParser, LexborNode

_PLAIN_CLASSES = re.compile(r"(?> *+[A-Za-z_][\w-]*+)*+ *+", re.ASCII)
_MAX_INDEXED_CHARACTERS = 20_000  # of the distinct values of `class`


class TooMuchStyleError(Exception):
    """A message's CSS is past the limits."""


class Allowance:
    """How much more CSS one message may have parsed and matched."""

    def __init__(self) -> None:
        self._characters, self._steps = MAX_CSS_CHARACTERS, MAX_SELECTOR_STEPS

    def spend(self, steps: int = 0, characters: int = 0) -> None:
        """Count work that is about to be done, or raise if there is too much."""
        self._steps -= steps
        self._characters -= characters
        if (steps and self._steps < 0) or (characters and self._characters < 0):
            raise TooMuchStyleError


class Finder:
    """A page's elements by selector, at a cost that is taken from an allowance."""

    def __init__(self, tree: "LexborHTMLParser", html: str, allowance: Allowance) -> None:
        self._tree, self._allowance = tree, allowance
        self._tags, self._length = html.count("<"), len(html)
        self._found: dict[str, list[LexborNode] | None] = {}

    @cached_property
    def names(self) -> set[str]:
        """The page's classes and ids, in lower case and as selectors spell them."""
        ids = {f"#{node.id}".lower() for node in self._tree.css("[id]")}
        return ids.union(map(".".__add__, " ".join(self._by_attribute).lower().split()))

    def picked(self, selector: Selector) -> set[int]:
        """Return the `mem_id` of each element that a selector picks."""
        return picked(selector, self._find, self._allowance.spend)

    def is_exact(self, selector: Selector) -> bool:
        """Return whether a browser is sure to pick the same."""
        return selector.exact and all(self._look_up(c) is not None for _, c in selector.steps)

    @cached_property
    def _by_attribute(self) -> dict[str, list["LexborNode"]]:
        """The elements that have each value of `class`."""
        found = defaultdict(list)
        for node in self._tree.css("[class]"):
            found[node.attrs.get("class") or ""].append(node)
        return found

    @cached_property
    def _by_class(self) -> dict[str, list["LexborNode"]]:
        """The elements that each ".class" picks, which saves a search of the page for each.

        It is empty if the names are many or unusual, or if some differ only in letter case, which
        the parser may ignore.
        """
        values = " ".join(self._by_attribute)
        if len(values) > _MAX_INDEXED_CHARACTERS or not _PLAIN_CLASSES.fullmatch(values):
            return {}
        found: dict[str, list[LexborNode]] = defaultdict(list)
        for value, nodes in self._by_attribute.items():
            for name in set(value.split()):
                found[f".{name}"] += nodes
        return found if len(set(map(str.lower, found))) == len(found) else {}

    def _find(self, compound: str) -> list["LexborNode"]:
        nodes = self._look_up(compound) or []
        self._allowance.spend(len(nodes) // 4)
        return nodes

    def _look_up(self, compound: str) -> list["LexborNode"] | None:
        """Return a compound's elements, or None if it is not valid."""
        if compound not in self._found:
            from selectolax.lexbor import SelectolaxError

            # A step pays for about 100 of the library's operations. It recounts siblings each time.
            scans = (self._tags + self._length // 20) * (1 + len(compound) // 10)
            counts = compound.lower().count(":nth-") + compound.lower().count("-of-type")
            self._allowance.spend((scans + counts * self._tags**2 // 2) // 100)
            try:
                self._found[compound] = self._by_class.get(compound) or self._tree.css(compound)
            except SelectolaxError:
                self._found[compound] = None
        return self._found[compound]
