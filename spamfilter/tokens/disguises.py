"""Tokens for the ways in which mail hides from a filter what it shows to a person."""

import re
from itertools import filterfalse

from spamfilter.mail import Message
from spamfilter.tokens.lookalikes import mixes_scripts
from spamfilter.tokens.words import split_words

_MAX_HIDDEN_WORDS = 50
_SIGNS = {
    "lookalike:styled-letters": re.compile(
        r"[\u1d00-\u1d22\u24b6-\u24e9\uff21-\uff3a\uff41-\uff5a\U0001d400-\U0001d6a3"
        r"\U0001f130-\U0001f189]"
    ),
    "lookalike:invisible-characters": re.compile(
        r"[\xad\u034f\u200b-\u200f\u2060-\u2064\ufeff](?<=[a-zA-Z].)[^\x00-\x7f]{0,20}[a-zA-Z]"
    ),
    "lookalike:reversed-text": re.compile(r"\u202e"),
}


def hidden_text_tokens(message: Message) -> list[str]:
    """Return tokens for the first words that the HTML hides."""
    words = split_words(message.hidden_text[:2000])[:_MAX_HIDDEN_WORDS]
    return ["html:hidden-text", *(f"hidden:{word}" for word in words)] if words else []


def lookalike_tokens(message: Message) -> list[str]:
    """Return a token for each trick with letters, such as mixed scripts or invisible ones."""
    names = (attachment.name for attachment in message.attachments)
    # Most lines of most texts are ASCII, and hold no trick.
    texts = [
        "\n".join(filterfalse(str.isascii, text.split("\n")))
        for text in (message.subject, message.sender, message.text, *names)
        if not text.isascii()
    ]
    tokens = [token for text in texts for token, sign in _SIGNS.items() if sign.search(text)]
    return tokens + ["lookalike:mixed-scripts" for text in texts if mixes_scripts(text)]
