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
_ADDRESSES = frozenset(("href", "src", "action", "xlink:href"))

# An element's look, whether it hides text and breaks the line, and the direction overrides in it.
_Styled = tuple[Look, bool, bool, str]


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
        """Return the text. An element's style is worked out only once some text depends on it.

        Much of a mailing is pictures, spacers and the blanks between tags. None of those can change
        a line that is still empty.
        """
        # The walk keeps its own stack, because the tree's depth is only estimated beforehand.
        parents: list[tuple[LexborNode, str, dict[str, str | None], str | None, int]] = []
        styled: list[_Styled] = [(look, False, False, "")]  # the page, then the first parents
        pieces: list[str] = []
        in_line = False  # The line has text, or an override is open.

        def style_parents() -> _Styled:
            nonlocal in_line
            for element, tag, attributes, _, _ in parents[len(styled) - 1 :]:
                look, is_hidden, _, overrides = styled[-1]
                if style := () if look.removed else style_of(element, tag, attributes):
                    look, is_hidden = look_of(tag, style, look)
                elif look.makes_blocks:
                    look = look._replace(makes_blocks=False)
                if unseen and element.mem_id in unseen:
                    look, is_hidden = look._replace(removed=True), True
                # An element that is not laid out breaks no line, and so splits no word.
                if breaks := tag in BLOCKS and not look.removed:
                    pieces.append(_BREAK)
                    in_line = bool(overrides)
                if style and (look.right_to_left or overrides) and _overrides(style, look):
                    pieces.append(RIGHT_TO_LEFT if look.right_to_left else LEFT_TO_RIGHT)
                    overrides, in_line = overrides + pieces[-1], True
                styled.append((look, is_hidden, breaks, overrides))
            return styled[-1]

        while node is not None or parents:
            if node is None:
                node, _, _, url, first_piece = parents.pop()
                if url and len(self.links) < MAX_LINKS:
                    text = "".join(pieces[first_piece : first_piece + 50])
                    self.links.append(Link(url, text and _lines(text[:500])))
                if len(styled) > len(parents) + 1:
                    _, _, breaks, inner_overrides = styled.pop()
                    if inner_overrides != (overrides := styled[-1][-1]):
                        pieces.append(END_OVERRIDE)
                    if breaks:
                        pieces.append(_BREAK + overrides)
                        in_line = bool(overrides)
            elif (tag := node.tag or "-") == "-text":
                text = node.text_content or ""
                if in_line or not text.isspace():
                    if style_parents()[1] or (unseen and node.mem_id in unseen):
                        self.hidden.append(text)
                    else:
                        pieces.append(text)
                        in_line = True
            elif tag[0] != "-" and tag not in ("head", "base"):
                attributes, url = node.attributes, None
                if not _ADDRESSES.isdisjoint(attributes):
                    url = attributes.get("href") or attributes.get("src")
                    url = url or attributes.get("action") or attributes.get("xlink:href")
                parents.append((node, tag, attributes, url, len(pieces)))
                if in_line and tag in BLOCKS:
                    style_parents()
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
