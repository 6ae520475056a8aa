"""The work on one message that needs no store. Workers run it, so its imports stay light."""

import struct
import zlib
from array import array
from datetime import datetime
from itertools import islice
from typing import NamedTuple

from xxhash import xxh3_64_intdigest

from spamfilter.errors import SpamFilterError
from spamfilter.mail import MAX_MESSAGE_BYTES, Message, from_text, identity_of, parse
from spamfilter.mail.addressing import header_id_in, recipients_in
from spamfilter.mail.authentication import SenderClaim, claim_of
from spamfilter.tokens import Tokenizer, split_words, words_of

HEADING_LENGTH = 300
SNIPPET_LENGTH = 140
MAX_SEARCH_WORDS = 5000


class TokenCounts(NamedTuple):
    """A message's tokens, packed, as one string crosses between processes faster than hundreds.

    Stores find a token by its key, the XXH3 hash of its text, so that must never change.
    """

    lines: bytes  # in UTF-8
    counts: "array[int]"
    keys: bytes  # 64 bits each
    layout: tuple[int, int, int, int, int]  # see Tokenized

    @classmethod
    def of(
        cls, counts: dict[str, int], layout: tuple[int, int, int, int, int] = (0, 0, 0, 0, 0)
    ) -> "TokenCounts":
        """Pack the count of each token."""
        lines = "\n".join(counts).encode()
        keys = list(map(xxh3_64_intdigest, lines.split(b"\n"))) if lines else []
        if len(set(keys)) < len(keys):  # a crafted hash collision; a vector holds each id once
            one_for_each_key = dict(zip(keys, counts.items(), strict=True))
            return cls.of(dict(one_for_each_key.values()))
        # struct converts numbers several times as fast as array does.
        packed = struct.pack(f"{len(keys)}I", *counts.values())
        return cls(lines, array("I", packed), struct.pack(f"{len(keys)}Q", *keys), layout)

    @property
    def texts(self) -> list[str]:
        """The tokens, in the order of `counts`."""
        return self.lines.decode().split("\n") if self.lines else []


class Parsed(NamedTuple):
    """A raw message, and what parsing it gave."""

    raw: bytes
    message: Message

    @classmethod
    def of(cls, raw: bytes) -> "Parsed":
        """Parse a message, or raise if it is too large."""
        return cls(raw, _parse(raw))

    def tokens_and_claim(self, tokenizer: Tokenizer) -> tuple[TokenCounts, SenderClaim]:
        """Return all that its score depends on."""
        return _tokens(self.message, tokenizer), claim_of(self.message)


class Heading(NamedTuple):
    """What lists show of a message."""

    identity: str
    arrived_at: datetime | None
    size: int
    sender: str
    sender_address: str
    subject: str
    snippet: str
    recipients: str
    header_id: str


class Prepared(NamedTuple):
    """Everything that is stored of a message."""

    heading: Heading
    compressed: bytes
    tokens: TokenCounts
    search_words: str
    claim: SenderClaim


def as_raw(message: bytes | str) -> bytes:
    """Return a message as bytes. A str is plain text, such as an SMS."""
    if isinstance(message, str):
        return from_text(message)
    if isinstance(message, bytes | bytearray | memoryview):
        return bytes(message)
    raise TypeError(f"A message is bytes or str, not {type(message).__name__}.")


def token_counts(raw: bytes, tokenizer: Tokenizer) -> TokenCounts:
    """Parse a message and return its tokens."""
    return _tokens(_parse(raw), tokenizer)


def tokens_and_claim(raw: bytes, tokenizer: Tokenizer) -> tuple[TokenCounts, SenderClaim]:
    """Parse a message and return all that its score depends on, without the tokens' texts."""
    tokens, claim = Parsed.of(raw).tokens_and_claim(tokenizer)
    return tokens._replace(lines=b""), claim


def summarise(raw: bytes, tokenizer: Tokenizer) -> tuple[Heading, TokenCounts]:
    """Parse a message and return its heading and its tokens."""
    message = _parse(raw)
    return _heading(raw, message), _tokens(message, tokenizer)


def prepare(raw: bytes, tokenizer: Tokenizer) -> Prepared:
    """Parse a message and return everything that is stored of it."""
    message = _parse(raw)
    heading = _heading(raw, message)
    counts, words, layout = tokenizer.tokenize(message)
    compressed, tokens = zlib.compress(raw, 4), TokenCounts.of(counts, layout)
    return Prepared(heading, compressed, tokens, _search_words(message, words), claim_of(message))


def search_words(raw: bytes) -> str:
    """Parse a message and return the words that a search finds it by."""
    message = _parse(raw)
    return _search_words(message, words_of(message))


def _search_words(message: Message, words: list[str]) -> str:
    sender = split_words(message.sender[:HEADING_LENGTH])
    return " ".join(islice(dict.fromkeys(sender + words), len(sender) + MAX_SEARCH_WORDS))


def _tokens(message: Message, tokenizer: Tokenizer) -> TokenCounts:
    counts, _, layout = tokenizer.tokenize(message)
    return TokenCounts.of(counts, layout)


def _heading(raw: bytes, message: Message) -> Heading:
    text = message.text or message.attached.text
    return Heading(
        identity_of(raw),
        message.arrived,
        len(raw),
        message.sender[:HEADING_LENGTH],
        message.sender_address[:HEADING_LENGTH],
        message.subject[:HEADING_LENGTH],
        " ".join(text[: 4 * SNIPPET_LENGTH].split())[:SNIPPET_LENGTH],
        recipients_in(message.fields),
        header_id_in(message.fields),
    )


def _parse(raw: bytes) -> Message:
    if len(raw) > MAX_MESSAGE_BYTES:
        raise SpamFilterError(
            f"The message is over the limit of {MAX_MESSAGE_BYTES >> 20} MB. "
            "Remove its attachments and try again."
        )
    return parse(raw)
