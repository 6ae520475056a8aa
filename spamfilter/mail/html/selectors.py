"""Which elements a CSS selector picks, in linear time.

The HTML library matches each compound, such as "p.note:first-child". Its own search across
combinators takes exponential time on "p * * * * *", so those are followed here.
"""

import re
from collections.abc import Callable
from operator import attrgetter
from typing import TYPE_CHECKING, Any, NamedTuple

from spamfilter.mail.html.caching import cached_up_to
from spamfilter.mail.html.lengths import split_at_commas

if TYPE_CHECKING:
    from selectolax.lexbor import LexborNode

Specificity = tuple[int, int, int]  # ids; classes, attributes and pseudo-classes; tags

# States that no element is in when a message opens, and content that is not the element's own.
_NEVER = frozenset(
    """hover active focus focus-within focus-visible visited target before after selection marker
    placeholder backdrop""".split()  # noqa: SIM905
)
_UNDERSTOOD = frozenset(
    """link any-link root empty checked disabled enabled first-child last-child only-child
    first-of-type last-of-type only-of-type nth-child nth-last-child nth-of-type nth-last-of-type
    not is where""".split()  # noqa: SIM905
)

# Most selectors are only tags, classes and ids, such as ".footer td a", and need no parser.
_PLAIN = re.compile(r"(?>[ \t\r\n]*+[.#]?[A-Za-z_][\w-]*+)++[ \t\r\n]*+", re.ASCII)


class Selector(NamedTuple):
    """Compounds, each after its combinator. One that is not `exact` picks too many elements."""

    steps: tuple[tuple[str, str], ...]
    specificity: Specificity
    exact: bool


@cached_up_to(100_000)
def parse_selectors(text: str) -> list[Selector]:
    """Return what `read_selectors` does, from the text before a rule's block."""
    if all(map(_PLAIN.fullmatch, pieces := text.split(","))):
        return list(map(_plain_selector, pieces))
    from tinycss2 import parse_component_value_list

    return read_selectors(parse_component_value_list(text, skip_comments=True))


def _plain_selector(text: str) -> Selector:
    steps = tuple((" ", compound) for compound in text.split())
    tags = sum(compound[0] not in ".#" for _, compound in steps)
    return Selector(steps, (text.count("#"), text.count("."), tags), exact=True)


def read_selectors(prelude: list[Any]) -> list[Selector]:
    """Return the selectors before a rule's block, without those that never pick any text."""
    return [selector for tokens in split_at_commas(prelude) if (selector := _selector(tokens))]


def _selector(tokens: list[Any]) -> Selector | None:
    steps: list[tuple[str, str]] = []
    combinator, exact, after_colon = " ", True, False
    for token in tokens:
        if token.type == "whitespace" or token in (">", "+", "~"):
            combinator = token.value.strip() or combinator or " "
            continue
        if combinator:
            steps.append((combinator, ""))
            combinator = ""
        text = token.serialize()
        if text == ":":
            after_colon = True
            continue
        if after_colon:
            name = text.partition("(")[0].lower()
            if name in _NEVER:
                return None
            understood = name in _UNDERSTOOD and _is_simple(token)
            text, exact, after_colon = f":{text}" * understood, exact and understood, False
        steps[-1] = steps[-1][0], steps[-1][1] + text
    whole = tuple((before, compound or "*") for before, compound in steps)
    exact = exact and bool(steps) and not (combinator.strip() or steps[0][0].strip())
    return Selector(whole, _specificity(tokens), exact)


def _is_simple(token: Any) -> bool:
    """Return whether a pseudo-class holds no combinator, and no other one with arguments."""
    if token.type != "function":
        return True
    arguments = ["".join(t.serialize() for t in run) for run in split_at_commas(token.arguments)]
    if token.lower_name.startswith("nth-"):
        return "of" not in "".join(arguments).lower()
    return not any(sign in argument.strip() for argument in arguments for sign in " \t\n>+~(")


def _specificity(tokens: list[Any]) -> Specificity:
    counts = [0, 0, 0]
    for before, token in zip([None, *tokens], tokens, strict=False):
        if token.type == "hash":
            counts[0] += 1
        elif token.type == "function" and token.lower_name in ("not", "is"):
            highest = max(map(_specificity, split_at_commas(token.arguments)))
            counts = [mine + its for mine, its in zip(counts, highest, strict=True)]
        elif token.type == "function":
            counts[1] += token.lower_name != "where"
        elif token.type in ("ident", "[] block"):
            counts[1 if token.type == "[] block" or before in (".", ":") else 2] += 1
    return counts[0], counts[1], counts[2]


def picked(
    selector: Selector, find: Callable[[str], list["LexborNode"]], spend: Callable[[int], None]
) -> set[int]:
    """Return the `mem_id` of each element picked. `find` gives a compound's elements."""
    found: set[int] | None = None
    for combinator, compound in selector.steps:
        nodes = find(compound)
        if found is None:
            found = {node.mem_id for node in nodes}
        else:
            found, steps = _related(nodes, combinator, found)
            spend(steps)
        if not found:
            break
    return found or set()


def _related(nodes: list["LexborNode"], combinator: str, earlier: set[int]) -> tuple[set[int], int]:
    """Return the nodes whose parent, ancestor or earlier sibling is one of `earlier`.

    The number of steps that it took comes second.
    """
    step = attrgetter("parent" if combinator in " >" else "prev")
    goes_on, related = combinator in " ~", set()
    # Each node's answer is remembered, so that no stretch of the tree is walked twice.
    leads_to_one = dict.fromkeys(earlier, True)
    for node in nodes:
        passed, is_related, other = [], False, step(node)
        while other is not None:
            if (key := other.mem_id) in leads_to_one:
                is_related = leads_to_one[key]
                break
            if not goes_on and other.is_element_node:
                break
            passed.append(key)
            other = step(other)
        for key in passed:
            leads_to_one[key] = is_related
        if is_related:
            related.add(node.mem_id)
    return related, len(nodes) + len(leads_to_one) - len(earlier)
