"""HTML to the text that a reader sees, and what the markup keeps from them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import urljoin

from spamfilter.mail.direction import END_OVERRIDE, LEFT_TO_RIGHT, RIGHT_TO_LEFT
from spamfilter.mail.html.cascade import Allowance, Cascade, Style, TooMuchStyleError
from spamfilter.mail.html.complexity import BLOCKS, is_too_nested
from spamfilter.mail.html.elements import space_svg_texts, unpainted
from spamfilter.mail.html.rough_cascade import RoughCascade
from spamfilter.mail.html.simplify import simplified
from spamfilter.mail.html.visibility import Look, look_of, look_of_page
from spamfilter.mail.limits import MAX_HTML_TAGS, MAX_LINKS

if TYPE_CHECKING:
    from selectolax.lexbor import LexborNode

_NOT_TEXT = frozenset(("script", "style", "title", "template", "iframe", "noframes", "noembed"))
# No decoded text holds NUL, so it can mark line breaks while white space is collapsed.
_BREAK = "\0"
_MIN_TAGS = 100  # that each page may keep, however many the pages before it had


class Link(NamedTuple):
    """An address in HTML, with the text that stands for it; an image has none."""

    url: str
    text: str


@dataclass
class HtmlReader:
    """What the markup of a message holds beside its visible text."""

    hidden: list[str] = field(default_factory=list)
    links: list[Link] = field(default_factory=list)
    limits_passed: set[str] = field(default_factory=set)
    _allowance: Allowance = field(default_factory=Allowance)
    _rough_allowance: Allowance = field(default_factory=Allowance)
    _tags_left: int = MAX_HTML_TAGS  # of all its pages together

    def read(self, html: str) -> str:
        """Take note of this HTML and return its visible text."""
        from selectolax.lexbor import LexborHTMLParser

        look, tags = look_of_page(html), html.count("<")
        if tags > self._tags_left or is_too_nested(html):
            self.limits_passed.add("html")
            html = simplified(html, max(self._tags_left // 2, _MIN_TAGS))
            tags = html.count("<")
        self._tags_left -= tags
        tree, hidden, links = LexborHTMLParser(html), len(self.hidden), len(self.links)
        space_svg_texts(tree)
        unseen = unpainted(tree)
        try:
            cascade = Cascade(tree, html, look.quirks, self._allowance)
            text = self._walk(tree.root, look, cascade.style_of, unseen)
        # tinycss2 raises the last two on endless brackets and endless numbers.
        except (TooMuchStyleError, RecursionError, ValueError):
            self.limits_passed.add("css")
            del self.hidden[hidden:], self.links[links:]
            rough = RoughCascade(tree, html, look.quirks, self._rough_allowance)
            text = self._walk(tree.root, look, rough.style_of, unseen)
        if base := tree.css_first("base[href]"):
            address = base.attributes["href"] or ""
            self.links[links:] = [_based_on(address, link) for link in self.links[links:]]
        return text

    def _walk(
        self,
        node: "LexborNode | None",
        look: Look,
        style_of: Callable[..., Style],
        unseen: set[int],
    ) -> str:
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
                is_unseen = is_hidden or (unseen and node.mem_id in unseen)
                (self.hidden if is_unseen else pieces).append(node.text_content or "")
            elif tag[0] != "-" and tag not in ("head", "base"):
                attributes = node.attributes
                url = attributes.get("href") or attributes.get("src") or attributes.get("action")
                url = url or attributes.get("xlink:href")
                outer, was_hidden = look, is_hidden
                if style := style_of(node, tag, attributes):
                    look, is_hidden = look_of(tag, style, look)
                elif look.makes_blocks:
                    look = look._replace(makes_blocks=False)
                if unseen and node.mem_id in unseen:
                    look, is_hidden = look._replace(removed=True), True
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


def _based_on(base: str, link: Link) -> Link:
    """Return a link with its address resolved against the page's <base>, as a browser does."""
    try:
        return link._replace(url=urljoin(base.strip()[:1000], link.url.strip()[:1000]))
    except ValueError:
        return link


def _lines(text: str) -> str:
    lines = " ".join(text.split()).split(_BREAK)
    return "\n".join(filter(None, map(str.strip, lines)))
