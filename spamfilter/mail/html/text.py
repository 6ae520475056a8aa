"""HTML to the text that a reader sees, and what the markup keeps from them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import urljoin

from spamfilter.mail.direction import END_OVERRIDE, LEFT_TO_RIGHT, RIGHT_TO_LEFT
from spamfilter.mail.html.cascade import Cascade, Style
from spamfilter.mail.html.complexity import BLOCKS, is_too_nested
from spamfilter.mail.html.elements import space_svg_texts, unpainted
from spamfilter.mail.html.finder import Allowance, TooMuchStyleError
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

_Attributes = dict[str, str | None]
# An element that the walk is in, its tag and attributes, and the place where its text begins.
_Open = tuple["LexborNode", str, _Attributes, int]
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
        tree, links = LexborHTMLParser(html), len(self.links)
        space_svg_texts(tree)
        unseen = unpainted(tree)
        try:
            cascade = Cascade(tree, html, look.quirks, self._allowance)
            text = self._text_of(tree.root, _Styles(look, cascade.style_of, unseen))
        # tinycss2 raises the last two on endless brackets and endless numbers.
        except (TooMuchStyleError, RecursionError, ValueError):
            self.limits_passed.add("css")
            rough = RoughCascade(tree, html, look.quirks, self._rough_allowance)
            text = self._text_of(tree.root, _Styles(look, rough.style_of, unseen))
        if base := tree.css_first("base[href]"):
            address = base.attributes["href"] or ""
            self.links[links:] = [_based_on(address, link) for link in self.links[links:]]
        return text

    def _text_of(self, root: "LexborNode | None", styles: "_Styles") -> str:
        """Walk a page, take note of its hidden text and links, and return its visible text."""
        walk = _Walk(styles, lazy=True)
        if RIGHT_TO_LEFT in (text := walk.read(root)):
            # An override moves blanks to the other end of its text, so none may be passed over.
            walk = _Walk(styles, lazy=False)
            text = walk.read(root)
        self.hidden += walk.hidden
        self.links += walk.links[: MAX_LINKS - len(self.links)]
        return text


class _Styles(NamedTuple):
    """All that decides which of a page's text is seen."""

    page: Look
    of_element: Callable[..., Style]
    unpainted: set[int]


class _Walk:
    """One pass over a page's tree.

    Much of a mailing is pictures, spacers and the blanks between tags, and none of those can change
    a line that is still empty. So a `lazy` walk styles an element only once text depends on it.
    """

    def __init__(self, styles: _Styles, lazy: bool) -> None:
        self.hidden: list[str] = []
        self.links: list[Link] = []
        self._styles, self._lazy = styles, lazy
        self._pieces: list[str] = []
        self._skips_blanks = lazy  # It does so until the line has text.
        # The walk keeps its own stack, because the tree's depth is only estimated beforehand.
        self._open: list[_Open] = []
        # This has the page, and then the outermost of the open elements.
        self._styled: list[_Styled] = [(styles.page, False, False, "")]

    def read(self, node: "LexborNode | None") -> str:
        """Return the visible text from this node on."""
        opened, pieces = self._open, self._pieces
        while node is not None or opened:
            if node is None:
                node, _, attributes, first_piece = opened.pop()
                if not _ADDRESSES.isdisjoint(attributes):
                    self._add_link(attributes, first_piece)
                if len(self._styled) > len(opened) + 1:
                    self._close_styled()
            elif (tag := node.tag or "-") == "-text":
                text = node.text_content or ""
                if not (self._skips_blanks and text.isspace()):
                    self._add_text(node, text)
            elif tag[0] != "-" and tag not in ("head", "base"):
                opened.append((node, tag, node.attributes, len(pieces)))
                if not self._skips_blanks and (tag in BLOCKS or not self._lazy):
                    self._style_open()
                node = None if tag in _NOT_TEXT else node.child
                continue
            node = node.next
        return _lines("".join(pieces))

    def _add_text(self, node: "LexborNode", text: str) -> None:
        if len(self._styled) <= len(self._open):
            self._style_open()
        _, is_hidden, _, _ = self._styled[-1]
        if is_hidden or ((unseen := self._styles.unpainted) and node.mem_id in unseen):
            self.hidden.append(text)
        else:
            self._pieces.append(text)
            self._skips_blanks = False

    def _add_link(self, attributes: _Attributes, first_piece: int) -> None:
        url = attributes.get("href") or attributes.get("src") or attributes.get("action")
        url = url or attributes.get("xlink:href")
        if url and len(self.links) < MAX_LINKS:
            text = "".join(self._pieces[first_piece : first_piece + 50])
            self.links.append(Link(url, text and _lines(text[:500])))

    def _style_open(self) -> None:
        """Style the open elements that have no style yet, and begin their lines and overrides."""
        _, style_of, unseen = self._styles
        look, is_hidden, _, overrides = self._styled[-1]
        for element, tag, attributes, _ in self._open[len(self._styled) - 1 :]:
            if style := () if look.removed else style_of(element, tag, attributes):
                look, is_hidden = look_of(tag, style, look)
            elif look.makes_blocks:
                look = look._replace(makes_blocks=False)
            if unseen and element.mem_id in unseen:
                look, is_hidden = look._replace(removed=True), True
            # An element that is not laid out breaks no line, and so splits no word.
            if breaks := tag in BLOCKS and not look.removed:
                self._pieces.append(_BREAK)
                self._skips_blanks = self._lazy
            if style and (look.right_to_left or overrides) and _overrides(style, look):
                self._pieces.append(RIGHT_TO_LEFT if look.right_to_left else LEFT_TO_RIGHT)
                overrides += self._pieces[-1]
            self._styled.append((look, is_hidden, breaks, overrides))

    def _close_styled(self) -> None:
        """End the line and the override that the innermost styled element began."""
        _, _, breaks, inner_overrides = self._styled.pop()
        _, _, _, overrides = self._styled[-1]
        if inner_overrides != overrides:
            self._pieces.append(END_OVERRIDE)
        if breaks:
            self._pieces.append(_BREAK + overrides)
            self._skips_blanks = self._lazy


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
