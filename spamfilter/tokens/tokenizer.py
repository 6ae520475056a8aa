"""The stages that turn a message into tokens."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple

from spamfilter.mail import Message
from spamfilter.tokens import disguises, headers, links, structure, style
from spamfilter.tokens.quotes import split_body
from spamfilter.tokens.subject_tags import without_tags
from spamfilter.tokens.words import split_words, stem, stretches

# Raise this with any change to the tokens of any message, so that stores know to retrain.
_VERSION = 4

HEADER_STAGES = (
    headers.word_tokens,
    headers.address_tokens,
    headers.received_tokens,
    structure.attachment_tokens,
    structure.limit_tokens,
    disguises.hidden_text_tokens,
    disguises.lookalike_tokens,
)
STRUCTURE_STAGES = (headers.layout_tokens, structure.part_tokens)


class Tokenized(NamedTuple):
    """Each token's raw count, and the unstemmed words for a search index."""

    counts: dict[str, int]
    words: list[str]
    # How many of the tokens, in order, are the sender's own words, others from the body, and from
    # the header. The rest describe the message's structure. Then the start and the stop of those
    # that only attachments hold, which end the first part and begin the second.
    layout: tuple[int, int, int, int, int]


class Tokenizer(NamedTuple):
    """The token rules of this release, with an account's settings for them."""

    stemming: bool = False
    trusted_servers: tuple[str, ...] = ()  # whose Authentication-Results give tokens

    @classmethod
    def of(cls, fingerprint: str) -> "Tokenizer":
        """Return the tokenizer with the settings that a fingerprint of any version records."""
        rules, *servers = fingerprint.split(" ")
        return cls(rules.endswith("+stem"), tuple(servers))

    @property
    def fingerprint(self) -> str:
        """The mark of the vectors that it makes. Only vectors with the same mark can be mixed."""
        rules = f"{_VERSION}+stem" if self.stemming else str(_VERSION)
        return " ".join([rules, *sorted(self.trusted_servers)])

    def tokenize(self, message: Message) -> Tokenized:
        """Return the message's tokens, with their counts."""
        subject_text = without_tags(message.subject)
        subject = split_words(subject_text)
        body, own, from_body = self._text_tokens(message, subject)
        words, attached = subject + body, (0, 0)
        if message.files:
            in_files, their_own, from_files = self._text_tokens(message.attached, subject)
            own, from_body, attached = _with_attached(own, list(from_body), their_own, from_files)
            words += in_files
        subject = list(map(stem, subject)) if self.stemming else subject
        from_header = chain(
            [f"subject:{word}" for word in subject],
            style.pair_tokens(subject, []),
            style.edge_tokens(subject, []),
            style.shape_tokens(subject_text, ""),
            *[stage(message) for stage in HEADER_STAGES],
        )
        from_structure = chain(
            *[stage(message) for stage in STRUCTURE_STAGES],
            headers.authentication_tokens(message, self.trusted_servers),
        )
        counts, ends = Counter(own), []
        for tokens in (from_body, from_header, from_structure):
            ends.append(len(counts))
            counts.update(tokens)
        return Tokenized(counts, words, (ends[0], ends[1] - ends[0], ends[2] - ends[1], *attached))

    def _text_tokens(
        self, message: Message, subject: list[str]
    ) -> tuple[list[str], list[str], Iterable[str]]:
        """Return a text's unstemmed words, the tokens of the sender's own, and all its others."""
        words, own, others = split_body(message.text, subject)
        body = words
        if self.stemming:
            body, own, others = (list(map(stem, part)) for part in (words, own, others))
        return (
            words,
            own,
            chain(
                others,
                style.pair_tokens([], body),
                style.edge_tokens([], body),
                style.capital_tokens(message.text),
                style.shape_tokens("", message.text),
                links.link_tokens(message),
            ),
        )

    def word_spans(self, text: str, field: str) -> Iterator[tuple[int, int, list[str]]]:
        """Yield each word's start and end in the text of a field, with its tokens."""
        prefix = "" if field == "body" else f"{field}:"
        if field == "subject":
            text = without_tags(text)
        for start, end, words in stretches(text):
            yield start, end, [prefix + (stem(word) if self.stemming else word) for word in words]


def _with_attached(
    own: list[str], others: list[str], their_own: list[str], their_others: Iterable[str]
) -> tuple[list[str], list[str], tuple[int, int]]:
    """Return the body's two parts with the attachments' new tokens between, and where those lie."""
    in_body = {*own, *others}
    new_own = [token for token in their_own if token not in in_body]
    new_others = [token for token in their_others if token not in in_body]
    start = len(set(own))
    return own + new_own, new_others + others, (start, start + len({*new_own, *new_others}))


def words_of(message: Message) -> list[str]:
    """Return the `words` that `tokenize` would, without its other work."""
    subject = split_words(without_tags(message.subject))
    texts = message.text, message.attached.text
    return subject + [word for text in texts for word in split_body(text, subject)[0]]


def field_of(token: str) -> str:
    """Return a token's field: its prefix, else "pair" for two words, else "body"."""
    field, colon, _ = token.partition(":")
    return field if colon else "pair" if " " in token else "body"
