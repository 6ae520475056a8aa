"""HTML to the text that a reader sees, and what the markup keeps from them."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from spamfilter.mail.html.complexity import BLOCKS, drop_tags
from spamfilter.mail.html.visibility import Look, look_of, read_sheet
from spamfilter.mail.limits import MAX_LINKS, MAX_STYLE_SHEET_CHARACTERS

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

    def read(self, html: str) -> str:
        """Take note of this HTML and return its visible text. It must not be too nested."""
        from selectolax.lexbor import LexborHTMLParser

        pieces: list[str] = []
        tree = LexborHTMLParser(html)
        css = "".join(
            style.text() for style in tree.tags("style") if "media" not in style.attributes
        )
        if tree.body:
            self._walk(tree.body, read_sheet(css[:MAX_STYLE_SHEET_CHARACTERS]), pieces)
        return _lines("".join(pieces))

    def _walk(self, body: "LexborNode", sheet: dict[str, str], pieces: list[str]) -> None:
        # An explicit stack, because the depth is only estimated beforehand.
        parents: list[tuple[LexborNode, str, Look, bool, int, str | None]] = []
        node: LexborNode | None = body
        look, is_hidden = Look(), False
        while node is not None or parents:
            if node is None:
                node, tag, look, is_hidden, first_piece, url = parents.pop()
                if url and len(self.links) < MAX_LINKS:
                    text = "".join(pieces[first_piece : first_piece + 50])
                    self.links.append(Link(url, _lines(text[:500])))
                if tag in BLOCKS:
                    pieces.append(_BREAK)
            elif (tag := node.tag or "-") == "-text":
                (self.hidden if is_hidden else pieces).append(node.text_content or "")
            elif tag[0] != "-":
                attributes = node.attributes
                inner = look_of(tag, attributes, look, sheet) if attributes else look
                url = attributes.get("href") or attributes.get("src") or attributes.get("action")
                # An element that is not laid out breaks no line, and so splits no word.
                parents.append(
                    (node, "" if inner.removed else tag, look, is_hidden, len(pieces), url)
                )
                if inner is not look:
                    look, is_hidden = inner, inner.hides_text
                if tag in BLOCKS and not look.removed:
                    pieces.append(_BREAK)
                node = None if tag in _NOT_TEXT else node.child
                continue
            node = node.next


def read_without_tree(html: str) -> str:
    """Return the text of HTML that is too nested to parse."""
    return _lines(drop_tags(html).replace("\n", _BREAK))


def _lines(text: str) -> str:
    lines = " ".join(text.split()).split(_BREAK)
    return "\n".join(filter(None, map(str.strip, lines)))
