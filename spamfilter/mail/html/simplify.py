"""Rewriting HTML that is too costly to parse as HTML that shows the same text, and hides the same.

Elements with nothing in them are dropped, the rest are closed in order, and those that would cost a
parser too much become spans. What lies past the limit on tags is not read at all.
"""

import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from itertools import chain

from spamfilter.mail.html.cascade import STAND_IN_FONT
from spamfilter.mail.html.complexity import ATTRIBUTE, BLOCKS, COPIED, MARKUP, VOID
from spamfilter.mail.limits import MAX_LINKS

_KEPT_ATTRIBUTE = re.compile(
    r"(?i)(?:style|class|id|hidden|popover|open|href|src|action|dir|size|text|(?:bg)?color"
    r"|background|link|data|selected|multiple|display|visibility|opacity|font-size)(?![^\s=])"
)
_SHEET = re.compile(r"<style(?=[\s/>])([^<>]*+)>?(.*?)(?:</style|\Z)", re.IGNORECASE | re.DOTALL)
_MAX_OTHER_ATTRIBUTES = 10  # which a selector may ask for
_MAX_COPIED = 6  # open at once
_MAX_COPIED_CHARACTERS = 500  # of each one's attributes
_AS_SPAN = ("applet", "frameset", "plaintext")
# These bear on what is painted, but a parser is slow with many of them. Later ones are hidden.
_SPECIAL = ("svg", "math", "select", "option", "object", "marquee")
_MAX_SPECIAL = 200


class _FullError(Exception):
    """The new page has as many tags as it may."""


def simplified(html: str, max_tags: int) -> str:
    """Return the start of the page, with at most so many elements, and all its style sheets."""
    writer, position = _Writer(max_tags), 0
    markups, with_content = MARKUP.finditer(html), []
    with suppress(_FullError):
        for markup in markups:
            verbatim, _, content, closing, name, attributes = markup.groups("")
            if verbatim:
                with_content.append(markup)
            writer.text(html[position : markup.start()])
            position = markup.end()
            if name:
                writer.tag(name.lower(), bool(closing), attributes)
            elif verbatim.lower() in ("textarea", "xmp"):
                writer.text(content)
            elif writer.is_in_xml and markup[0].startswith("<![CDATA["):
                writer.text(markup[0].removeprefix("<![CDATA[").removesuffix("]]>"))
        writer.text(html[position:])
    found = chain(with_content, markups if _SHEET.search(html, position) else ())
    sheets = ((each[2], each[3]) for each in found if (each[1] or "").lower() == "style")
    return _style_elements(sheets) + "".join(writer.pieces)


def style_sheets(html: str) -> str:
    """Return whatever looks like a style element, in a piece of a page."""
    return _style_elements(_SHEET.findall(html))


def _style_elements(sheets: Iterable[tuple[str, str]]) -> str:
    distinct = dict.fromkeys(sheet for sheet in sheets if "{" in sheet[1])
    return "".join(f"<style{_kept(attributes)}>{css}</style>" for attributes, css in distinct)


class _Writer:
    """The new page. An element's start tag is written only once some text lies in it."""

    def __init__(self, max_tags: int) -> None:
        self.pieces: list[str] = []
        self._tags_left, self._pictures_left = max_tags, MAX_LINKS
        self._open: list[tuple[str, str]] = []  # each element's name and attributes
        self._counts: Counter[str] = Counter()  # of their names
        self._started: list[str] = []  # the names that the first of them were written under
        self._copied = self._special = 0
        self._breaks = False
        self._had: set[str] = set()

    @property
    def is_in_xml(self) -> bool:
        return bool(self._counts["svg"] or self._counts["math"])

    def tag(self, name: str, is_closing: bool, attributes: str) -> None:
        self._breaks |= name in BLOCKS
        if is_closing:
            while self._counts[name] and self._close() != name:
                pass
        elif name in ("img", "base") and self._pictures_left:
            self._pictures_left -= 1
            self._start_open()  # A link may hold nothing but a picture.
            self.pieces.append(f"<{name}{_kept(attributes)}>")
        elif attributes.endswith("/") and (self.is_in_xml or name in ("svg", "math")):
            return  # It closes itself.
        elif name not in VOID and name not in self._had:
            self._had |= {name} & {"html", "body"}  # A parser merges each repeat of these.
            self._open.append((name, attributes))
            self._counts[name] += 1

    def text(self, text: str) -> None:
        if not text.strip():
            self.pieces.append(text[:1])
            return
        self._start_open()
        line_break = " " if self.is_in_xml else "<br>"  # which would end an <svg>
        self.pieces += line_break * self._breaks, text.replace("<", "&lt;")
        self._spend(self._breaks)
        self._breaks = False

    def _start_open(self) -> None:
        for place in range(len(self._started), len(self._open)):
            # Of a long run of like elements, two are enough to hand their style down.
            is_repeat = self._open[max(place - 2, 0) : place] == [self._open[place]] * 2
            self._started.append("" if is_repeat else self._start(*self._open[place]))

    def _start(self, name: str, attributes: str) -> str:
        self._spend(1)
        attributes = _kept(attributes)
        self._special += name in _SPECIAL
        is_costly = self._copied >= _MAX_COPIED or len(attributes) > _MAX_COPIED_CHARACTERS
        if name == "template" or (name in _SPECIAL and self._special > _MAX_SPECIAL):
            name, attributes = "span", ' style="display:none!important"'
        elif name in _AS_SPAN or (name in COPIED and is_costly):
            name = STAND_IN_FONT if name == "font" else "span"
        self._copied += name in COPIED
        self.pieces.append(f"<{name}{attributes}>")
        return name

    def _spend(self, tags: int) -> None:
        self._tags_left -= tags
        if self._tags_left < 0:
            raise _FullError

    def _close(self) -> str:
        name, _ = self._open.pop()
        self._counts[name] -= 1
        if len(self._started) > len(self._open) and (written := self._started.pop()):
            self._copied -= written in COPIED
            self.pieces.append(f"</{written}>")
        return name


def _kept(attributes: str) -> str:
    """Return a tag's first attributes, and all that bear on its look or its link."""
    kept: dict[str, str] = {}
    for place, attribute in enumerate(ATTRIBUTE.findall(attributes)):
        if name := _KEPT_ATTRIBUTE.match(attribute):
            kept.setdefault(name[0].lower(), attribute)
        elif place < _MAX_OTHER_ATTRIBUTES and attribute[0] != "=":
            kept[attribute] = attribute
    # A last "=" would take the next attribute for its value.
    return "".join(f" {attribute.rstrip().removesuffix('=')}" for attribute in kept.values())
