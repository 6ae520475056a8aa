"""A message's own text, apart from that of the messages attached to it. Scoring joins them."""

from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

from spamfilter.mail import Message
from spamfilter.mail.direction import in_reading_order
from spamfilter.mail.limits import MAX_TEXT_CHARACTERS
from spamfilter.mail.message import as_one_page


class Section(NamedTuple):
    """A stretch of what a message shows."""

    text: str
    html: str | None
    attached: Message | None  # It has the header of the attached message that this is from.


def sections(mail: Message) -> list[Section]:
    """Return what a message shows, in order, cut where an attached message begins or ends."""
    if not any(origin for _, _, origin in mail.shown):
        return [Section(mail.text, mail.html, None)]
    found, room = [], MAX_TEXT_CHARACTERS
    for _, group in groupby(mail.shown, key=lambda shown: id(shown[2])):
        sources, texts, (origin, *_) = zip(*group, strict=True)
        text = "\n".join(texts).strip()[:room]
        room -= len(text)
        html = as_one_page(list(sources)) if mail.html else None  # None if it passed a limit
        attached = replace(mail, fields=origin.fields) if origin else None
        found.append(Section(in_reading_order(text), html, attached))
    return found
