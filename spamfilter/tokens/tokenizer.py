"""The stages that turn a message into tokens."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

from spamfilter.mail import Message
from spamfilter.tokens import disguises, headers, links, structure, style
from spamfilter.tokens.words import split_words, stem, stretches

# Raise this with any change to the tokens of any message, so that stores know to retrain.
_VERSION = 2

_VERDICT = r"(?:(?:possible|probable|probably|suspected|likely) )?(?:spam|junk)"
_SCORE = r"(?:score|[-\d.,:=/?!%() ]){0,24}"
_FILTER_TAG = re.compile(
    rf"(?:[\[{{(<]|(?:[*+#] ?){{2,10}})[* ]{{0,10}}{_VERDICT}{_SCORE}(?:[*+# ]{{0,20}}[\]}})>*+#])"
    rf"|^{_VERDICT} ?: ",
    re.IGNORECASE,
)

STAGES = (
    headers.word_tokens,
    headers.address_tokens,
    headers.layout_tokens,
    headers.received_tokens,
    headers.authentication_tokens,
    links.link_tokens,
    structure.part_tokens,
    structure.attachment_tokens,
    structure.limit_tokens,
    disguises.hidden_text_tokens,
    disguises.lookalike_tokens,
)


class Tokenized(NamedTuple):
    """Each token's raw count, and the unstemmed words for a search index."""

    counts: dict[str, int]
    words: list[str]


def tokenize(message: Message, stemming: bool = False) -> Tokenized:
    subject_text = _FILTER_TAG.sub(" ", message.subject)
    subject, body = split_words(subject_text), split_words(message.text)
    words = subject + body
    if stemming:
        subject, body = list(map(stem, subject)), list(map(stem, body))
    tokens = chain(
        body,
        [f"subject:{word}" for word in subject],
        style.pair_tokens(subject, body),
        style.edge_tokens(subject, body),
        style.capital_tokens(message.text),
        style.shape_tokens(subject_text, message.text),
        *[stage(message) for stage in STAGES],
    )
    return Tokenized(Counter(tokens), words)


def field_of(token: str) -> str:
    """The field that a token came from: its prefix, else "pair" for two words, else "body"."""
    field, colon, _ = token.partition(":")
    return field if colon else "pair" if " " in token else "body"


def word_spans(text: str, field: str, stemming: bool) -> Iterator[tuple[int, int, list[str]]]:
    """Each word's start and end in the text of a field, with its tokens."""
    prefix = "" if field == "body" else f"{field}:"
    if field == "subject":
        text = _FILTER_TAG.sub(lambda tag: " " * len(tag[0]), text)
    for start, end, words in stretches(text):
        yield start, end, [prefix + (stem(word) if stemming else word) for word in words]


def fingerprint(stemming: bool) -> str:
    """Token vectors can be mixed only if their fingerprints are equal."""
    return f"{_VERSION}+stem" if stemming else str(_VERSION)
