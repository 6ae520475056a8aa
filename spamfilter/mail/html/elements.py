"""Elements that paint only some of their children, whatever their style."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from selectolax.lexbor import LexborHTMLParser, LexborNode

# A mail program runs no script, so it does show what is in <noscript> and <canvas>.
_PAINT_NO_CHILD = ("audio", "video", "meter", "progress", "fencedframe")
_CHOOSY = (*_PAINT_NO_CHILD, "details", "select", "object", "svg", "math")
_SVG_GROUPS = ("svg", "g", "a", "switch")
_SVG_TEXT = ("-text", "tspan", "textpath", "a")
_MATH_TOKENS = ("mi", "mn", "mo", "ms", "mtext")
_MATH_UNSEEN = ("-text", "annotation", "annotation-xml", "mphantom")


def space_svg_texts(tree: "LexborHTMLParser") -> None:
    """Put a space after each piece of SVG text that has a place of its own."""
    for element in tree.css("svg text, svg tspan[y]") if tree.tags("svg") else ():
        element.insert_child(" ")


def unpainted(tree: "LexborHTMLParser") -> set[int]:
    """Return the `mem_id` of each node that is not painted because of what it lies in."""
    found: set[int] = set()
    visited: set[int] = set()  # Each is searched once, however deeply they nest.
    elements = tree.css(",".join(_CHOOSY))
    uses = [use.attributes for use in tree.tags("use")] if elements else []
    used = {use.get("href") or use.get("xlink:href") for use in uses}
    for element in elements:
        if element.tag not in ("svg", "math"):
            found.update(node.mem_id for node in _unpainted_in(element))
        elif element.mem_id not in visited:
            found.update(node.mem_id for node in _unpainted_in_foreign(element, visited, used))
    return found


def _unpainted_in(element: "LexborNode") -> Iterator["LexborNode"]:
    tag, attributes, children = element.tag, element.attributes, _children(element)
    if tag in _PAINT_NO_CHILD or (tag == "object" and _has_own_data(attributes.get("data"))):
        yield from children
    elif tag == "details" and "open" not in attributes:
        summary = [child for child in children if child.tag == "summary"][:1]
        yield from _except(children, summary)
    elif tag == "select":
        options = element.css("option")
        is_list = "multiple" in attributes or (attributes.get("size") or "1") not in ("0", "1")
        chosen = [option for option in options if "selected" in option.attributes][-1:]
        yield from () if is_list else _except(options, chosen or options[:1])
        yield from (child for child in children if child.tag == "-text")


def _unpainted_in_foreign(
    root: "LexborNode", visited: set[int], used: set[str | None]
) -> Iterator["LexborNode"]:
    """Yield what SVG or MathML does not draw: both show text only in elements meant for it."""
    waiting = [(root, False)]
    while waiting:
        parent, in_text = waiting.pop()
        visited.add(parent.mem_id)
        for child in _children(parent):
            tag = (child.tag or "").lower()
            if root.tag == "math":
                is_drawn, is_whole = tag not in _MATH_UNSEEN, tag in _MATH_TOKENS
            elif in_text:
                is_drawn, is_whole = tag in _SVG_TEXT, False
            else:
                is_whole = tag == "foreignobject"
                is_drawn = is_whole or tag in (*_SVG_GROUPS, "text", "defs", "symbol")
                if tag == "symbol" or parent.tag == "defs":  # These are drawn only by a <use>.
                    is_drawn = is_drawn and f"#{child.id}" in used
            if not is_drawn:
                yield child
            elif not is_whole:
                waiting.append((child, in_text or tag == "text"))


def _children(element: "LexborNode") -> list["LexborNode"]:
    return list(element.iter(include_text=True))


def _except(nodes: list["LexborNode"], spared: list["LexborNode"]) -> list["LexborNode"]:
    ids = {node.mem_id for node in spared}
    return [node for node in nodes if node.mem_id not in ids]


def _has_own_data(address: str | None) -> bool:
    """Return whether an object has something to show without a download, which may fail."""
    return (address or "").strip().lower().startswith(("data:", "cid:"))
