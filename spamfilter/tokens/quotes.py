"""Tell a sender's own words from those that the message quotes or forwards."""

import re

from spamfilter.mail.limits import MAX_TEXT_CHARACTERS
from spamfilter.tokens.words import split_words

MAX_QUOTES = 200  # any later ones count as the sender's own

_QUOTED_LINE = r"\n[ \t]{0,8}>.*"
# With the first line spelled out, the search can skip from one line break to the next.
_QUOTED_LINES = re.compile(f"({_QUOTED_LINE}(?:{_QUOTED_LINE})*)")
_FORWARDED = r"\n {0,8}(?:-{2,80} ?|begin )forwarded message"
_END_OF_OWN_TEXT = re.compile(_FORWARDED, re.IGNORECASE)
_END_OF_REPLY = re.compile(rf"{_FORWARDED}|\n {{0,8}}-{{2,80}} ?original message", re.IGNORECASE)


def split_body(text: str, subject: list[str]) -> tuple[list[str], list[str], list[str]]:
    """Return all the words of a body, those that are the sender's own, and the others.

    A message whose subject's first word marks it as a forward has none of its own.
    """
    if subject[:1] in (["fw"], ["fwd"]):
        forwarded = split_words(text)
        return forwarded, [], forwarded
    text = f"\n{text}"  # a search for a line break is far quicker than one for a line's start
    marker = (_END_OF_REPLY if subject[:1] == ["re"] else _END_OF_OWN_TEXT).search(text)
    end = marker.start() if marker else len(text)
    words: list[str] = []
    own: list[str] = []
    others: list[str] = []
    # Own and quoted text take turns, and the first and the last of the pieces are the sender's.
    for place, piece in enumerate([*_QUOTED_LINES.split(text[:end], MAX_QUOTES), text[end:]]):
        words += (its_words := split_words(piece))
        (others if place % 2 else own).extend(its_words)
        if len(words) > MAX_TEXT_CHARACTERS:  # only where characters expand into whole phrases
            break
    return words, own, others
