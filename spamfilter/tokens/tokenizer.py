"""The stages that turn a message into tokens."""

from collections import Counter
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

from spamfilter.mail import Message
from spamfilter.tokens import disguises, headers, links, structure, style
from spamfilter.tokens.subject_tags import without_tags
from spamfilter.tokens.words import split_words, stem, stretches

# Raise this with any change to the tokens of any message, so that stores know to retrain.
_VERSION = 3

STAGES = (
    headers.word_tokens,
    headers.address_tokens,
    headers.layout_tokens,
    headers.received_tokens,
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


class Tokenizer(NamedTuple):
    """The token rules of this release, with an account's settings for them."""

    stemming: bool = False

    @property
    def fingerprint(self) -> str:
        """The mark of the vectors that it makes. Only vectors with the same mark can be mixed."""
        return f"{_VERSION}+stem" if self.stemming else str(_VERSION)

    def tokenize(self, message: Message) -> Tokenized:
        """Return the message's tokens, with their counts."""
        subject_text = without_tags(message.subject)
        subject, body = split_words(subject_text), split_words(message.text)
        words = subject + body
        if self.stemming:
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

    def word_spans(self, text: str, field: str) -> Iterator[tuple[int, int, list[str]]]:
        """Yield each word's start and end in the text of a field, with its tokens."""
        prefix = "" if field == "body" else f"{field}:"
        if field == "subject":
            text = without_tags(text)
        for start, end, words in stretches(text):
            yield start, end, [prefix + (stem(word) if self.stemming else word) for word in words]


def field_of(token: str) -> str:
    """Return a token's field: its prefix, else "pair" for two words, else "body"."""
    field, colon, _ = token.partition(":")
    return field if colon else "pair" if " " in token else "body"
