"""The stages that turn a message into tokens."""

from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from spamfilter.mail import Message
from spamfilter.tokens.words import WORD, split_words

_VERSION = 1


class Tokenized(NamedTuple):
    counts: dict[str, int]
    words: list[str]


def tokenize(message: Message, stemming: bool = False) -> Tokenized:
    subject, body = split_words(message.subject), split_words(message.text)
    counts = Counter(body)
    words = list(dict.fromkeys([*subject, *counts]))
    counts.update("subject:" + word for word in subject)
    counts.update(map(" ".join, pairwise(body[:600])))
    for name in ("from", "to", "received", "content-type", "x-mailer"):
        counts.update(f"{name}:{word}" for word in split_words(message.header(name)))
    return Tokenized(counts, words)


def field_of(token: str) -> str:
    field, colon, _ = token.partition(":")
    return field if colon else "pair" if " " in token else "body"


def word_spans(text: str, field: str, stemming: bool) -> Iterator[tuple[int, int, list[str]]]:
    prefix = "" if field == "body" else f"{field}:"
    for word in WORD.finditer(text):
        yield word.start(), word.end(), [prefix + piece for piece in split_words(word[0])]


def fingerprint(stemming: bool) -> str:
    return f"{_VERSION}+stem" if stemming else str(_VERSION)
