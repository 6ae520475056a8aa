"""HTML to the text that a reader sees, and what the markup keeps from them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from spamfilter.mail.direction import END_OVERRIDE, LEFT_TO_RIGHT, RIGHT_TO_LEFT
from spamfilter.mail.html.cascade import Allowance, Cascade, Style, TooMuchStyleError
from spamfilter.mail.html.complexity import BLOCKS, drop_tags
from spamfilter.mail.html.visibility import Look, look_of, look_of_page
from spamfilter.mail.limits import MAX_LINKS

if TYPE_CHECKING:
    from selectolax.lexbor import LexborNode

_NOT_TEXT = frozenset(("script", "style", "title", "template", "iframe", "noframes", "noembed"))
# No decoded text holds NUL, so it can mark line breaks while white space is collapsed.
_BREAK = "\0"


class Link(NamedTuple):
    """An address in HTML, with the text that stands for it; an image has none."""

    url: str
    text: str


@dataclass
class HtmlReader:
    """What the markup of a message holds beside its visible text."""

    hidden: list[str] = field(default_factory=list)
    links: list[Link] = field(default_factory=list)
    too_much_style: bool = False
    _allowance: Allowance = field(default_factory=Allowance)

    def read(self, html: str) -> str:
        """Take note of this HTML and return its visible text. It must not be too nested."""
        from selectolax.lexbor import LexborHTMLParser

        tree, look = LexborHTMLParser(html), look_of_page(html)
        hidden, links = len(self.hidden), len(self.links)
        try:
            cascade = Cascade(tree, html, look.quirks, self._allowance)
            return self._walk(tree.root, look, cascade.style_of)
        # tinycss2 raises the last two on endless brackets and endless numbers.
        except (TooMuchStyleError, RecursionError, ValueError):
            self.too_much_style = True
            del self.hidden[hidden:], self.links[links:]
            return self._walk(tree.root, look, lambda *_: ())

    def _walk(self, node: "LexborNode | None", look: Look, style_of: Callable[..., Style]) -> str:
        # The walk keeps its own stack, because the tree's depth is only estimated beforehand.
        parents: list[tuple[LexborNode, bool, Look, bool, str, int, str | None]] = []
        pieces: list[str] = []
        is_hidden, overrides = False, ""  # the direction overrides that are open
        while node is not None or parents:
            if node is None:
                inner_overrides = overrides
                node, breaks, look, is_hidden, overrides, first_piece, url = parents.pop()
                if url and len(self.links) < MAX_LINKS:
                    text = "".join(pieces[first_piece : first_piece + 50])
                    self.links.append(Link(url, text and _lines(text[:500])))
                if inner_overrides != overrides:
                    pieces.append(END_OVERRIDE)
                if breaks:
                    pieces.append(_BREAK + overrides)
            elif (tag := node.tag or "-") == "-text":
                (self.hidden if is_hidden else pieces).append(node.text_content or "")
            elif tag[0] != "-" and tag != "head":
                attributes = node.attributes
                url = attributes.get("href") or attributes.get("src") or attributes.get("action")
                outer, was_hidden = look, is_hidden
                if style := style_of(node, tag, attributes):
                    look, is_hidden = look_of(tag, style, look)
                # An element that is not laid out breaks no line, and so splits no word.
                breaks = tag in BLOCKS and not look.removed
                parents.append((node, breaks, outer, was_hidden, overrides, len(pieces), url))
                if breaks:
                    pieces.append(_BREAK)
                if style and (look.right_to_left or overrides) and _overrides(style, look):
                    pieces.append(RIGHT_TO_LEFT if look.right_to_left else LEFT_TO_RIGHT)
                    overrides += pieces[-1]
                node = None if tag in _NOT_TEXT else node.child
                continue
            node = node.next
        return _lines("".join(pieces))


def _overrides(style: Style, look: Look) -> bool:
    """Return whether the element forces its direction on every letter."""
    return not look.removed and dict(style).get("unicode-bidi", "").endswith("-override")


def read_without_tree(html: str) -> str:
    """Return the text of HTML that is too nested to parse."""
    return _lines(drop_tags(html).replace("\n", _BREAK))


def _lines(text: str) -> str:
    lines = " ".join(text.split()).split(_BREAK)
    return "\n".join(filter(None, map(str.strip, lines)))
