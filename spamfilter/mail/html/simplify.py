"""Rewriting HTML that is too costly to parse as HTML that shows the same text, and hides the same.

Elements with nothing in them are dropped, the rest are closed in order, and those with special
rules for the parser become spans. What lies past the limit on tags is not read at all.
"""

import re
from collections import Counter, defaultdict
from contextlib import suppress
from itertools import islice

from spamfilter.mail.html.complexity import ATTRIBUTE, BLOCKS, COPIED, EXCEPTIONS, MARKUP, VOID
from spamfilter.mail.limits import MAX_LINKS

_KEPT_ATTRIBUTE = re.compile(
    r"(?i)(?:style|class|id|hidden|popover|open|href|src|action|dir|size|text|(?:bg)?color"
    r"|background)(?![^\s=])"
)
_SHEET = re.compile(r"<style(?=[\s>])([^<>]*+)>?(.*?)(?:</style|\Z)", re.IGNORECASE | re.DOTALL)
_MEDIA = re.compile(r"""media=(?:"[^"]*"|'[^']*'|\w+)""", re.IGNORECASE)
_MAX_SHEETS = 100
_MAX_COPIED = 6  # open at once
_AS_SPAN = (EXCEPTIONS | {"option", "frameset", "plaintext"}) - {"template"}


class _FullError(Exception):
    """The new page has as many tags as it may."""


def simplified(html: str, max_tags: int) -> str:
    """Return the start of the page, with at most so many elements, and all its style sheets."""
    writer = _Writer(max_tags)
    with suppress(_FullError):
        position = 0
        for markup in MARKUP.finditer(html):
            writer.text(html[position : markup.start()])
            position = markup.end()
            verbatim, _, content, closing, name, attributes = markup.groups("")
            if verbatim.lower() in ("textarea", "xmp"):
                writer.text(content)
            elif name:
                writer.tag(name.lower(), bool(closing), attributes)
        writer.text(html[position:])
    return style_sheets(html) + "".join(writer.pieces)


def style_sheets(html: str) -> str:
    """Return a page's style elements, joined where they are for the same media."""
    sheets: dict[str, list[str]] = defaultdict(list, {"": []})
    for attributes, css in _SHEET.findall(html):
        media = _MEDIA.search(attributes)
        sheets[f" {media[0]}" if media else ""].append(css)
    joined = islice(sheets.items(), _MAX_SHEETS)
    return "".join(
        f"<style{attributes}>{' '.join(css)}</style>" for attributes, css in joined if css
    )


class _Writer:
    """The new page. An element's start tag is written only once some text lies in it."""

    def __init__(self, max_tags: int) -> None:
        self.pieces: list[str] = []
        self._tags_left, self._pictures_left = max_tags, MAX_LINKS
        self._open: list[tuple[str, str]] = []  # each element's name and attributes
        self._counts: Counter[str] = Counter()  # of their names
        self._started: list[str] = []  # the names that the first of them were written under
        self._copied = 0
        self._breaks = False
        self._had: set[str] = set()

    def tag(self, name: str, is_closing: bool, attributes: str) -> None:
        self._breaks |= name in BLOCKS
        if is_closing:
            while self._counts[name] and self._close() != name:
                pass
        elif name in ("img", "base") and self._pictures_left:
            self._pictures_left -= 1
            self.pieces.append(f"<{name}{_kept(attributes)}>")
        elif name not in VOID and name not in self._had:
            self._had |= {name} & {"html", "body"}  # A parser merges each repeat of these.
            self._open.append((name, attributes))
            self._counts[name] += 1

    def text(self, text: str) -> None:
        if not text.strip():
            self.pieces.append(text[:1])
            return
        for place in range(len(self._started), len(self._open)):
            # Of a long run of like elements, two are enough to hand their style down.
            is_repeat = self._open[max(place - 2, 0) : place] == [self._open[place]] * 2
            self._started.append("" if is_repeat else self._start(*self._open[place]))
        self.pieces += "<br>" * self._breaks, text.replace("<", "&lt;")
        self._spend(self._breaks)
        self._breaks = False

    def _start(self, name: str, attributes: str) -> str:
        self._spend(1)
        attributes = _kept(attributes)
        if name == "template":
            name, attributes = "span", ' style="display:none!important"'
        elif name in _AS_SPAN or (name in COPIED and self._copied >= _MAX_COPIED):
            name = "x-font" if name == "font" else "span"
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
    """Return those of a tag's attributes that bear on its look or its link."""
    kept: dict[str, str] = {}
    for attribute in ATTRIBUTE.findall(attributes):
        if name := _KEPT_ATTRIBUTE.match(attribute):
            kept.setdefault(name[0].lower(), attribute)
    # A last "=" would take the next attribute for its value.
    return "".join(f" {attribute.rstrip().removesuffix('=')}" for attribute in kept.values())
