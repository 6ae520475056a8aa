"""Verifying each stored message's bytes, and the vector that was made from them."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from spamfilter.app.model.vectors import by_key, stored_vectors, vectors_for_scoring
from spamfilter.app.parallel import parsed_batches
from spamfilter.app.preparation import token_counts, tokens_and_claim
from spamfilter.app.progress import Progress
from spamfilter.mail import identity_of, original_of
from spamfilter.store import messages
from spamfilter.store.database import Transaction
from spamfilter.store.model.generations import Generation
from spamfilter.store.senders import claims
from spamfilter.tokens import Tokenizer

MAX_NAMED = 20
_IDENTITY = re.compile(r"\d+:[0-9a-f]{64}")


class StoredMessage(NamedTuple):
    """A message as it was read back."""

    id: int
    raw: bytes  # empty if it is damaged
    is_damaged: bool
    has_right_row: bool  # with the identity and the size of these bytes


def read_back(tx: Transaction, message_ids: Sequence[int]) -> Iterator[StoredMessage]:
    """Yield these messages in order, each verified by zlib's checksum and by its identity."""
    for message_id, identity, size, raw in messages.with_bytes(tx, message_ids):
        found = "" if raw is None else identity_of(raw)
        if raw is None or _is_another(identity, found):
            yield StoredMessage(message_id, b"", True, True)
        else:
            yield StoredMessage(message_id, raw, False, (identity, size) == (found, len(raw)))


def verify(
    tx: Transaction,
    generation: Generation | None,
    message_ids: Sequence[int],
    workers: int,
    progress: Progress,
) -> tuple[list[int], list[int]]:
    """Verify these messages' bytes, and parse them again.

    Return the ids of the damaged ones, and of those that differ from what was derived from them.
    Nothing is parsed without a generation, or with one whose tokeniser this release no longer has.
    """
    damaged: list[int] = []
    misread: list[int] = []
    tokenizer = Tokenizer.of(generation.fingerprint) if generation else Tokenizer()
    can_parse = generation is not None and generation.fingerprint == tokenizer.fingerprint

    def sound_mail() -> Iterator[StoredMessage]:
        for done, message in enumerate(read_back(tx, message_ids), 1):
            if message.is_damaged:
                damaged.append(message.id)
            elif not message.has_right_row:
                misread.append(message.id)
            elif can_parse:
                yield message
            progress("Checking the mail", done, len(message_ids))

    parse = partial(tokens_and_claim, tokenizer=tokenizer)
    for batch in parsed_batches(sound_mail(), parse, workers):
        keys = [message.id for message, _ in batch]
        tokens, right_claims = zip(*(parsed for _, parsed in batch), strict=True)
        stored = stored_vectors(tx, tokenizer.fingerprint, keys)
        derived = zip(vectors_for_scoring(tx, by_key(tokens)), right_claims, strict=True)
        for key, claim, (vector, right) in zip(keys, claims.of(tx, keys), derived, strict=True):
            if not _are_equal(stored[key], vector):  # a wrapper that has had a label is no fault
                original = token_counts(original_of(messages.raw(tx, key) or b""), tokenizer)
                (vector,) = vectors_for_scoring(tx, by_key([original]))
            # The address is a heading, which stays as the release that stored it read it.
            if claim[1:] != right[1:] or not _are_equal(stored[key], vector):
                misread.append(key)
    return damaged, misread


def named(message_ids: Sequence[int]) -> str:
    """Return words such as "messages 3, 5", which name these messages by their ids."""
    more = f" and {len(message_ids) - MAX_NAMED:,} more" if len(message_ids) > MAX_NAMED else ""
    noun = "message" if len(message_ids) == 1 else "messages"
    return f"{noun} {', '.join(map(str, sorted(message_ids)[:MAX_NAMED]))}{more}"


def _are_equal(one: Sequence[Any], other: Sequence[Any]) -> bool:
    return all(map(np.array_equal, one, other))


def _is_another(stored: str, found: str) -> bool:
    """Return whether a stored identity is that of other bytes, and not itself damaged.

    Two hashes agree in about one digit in sixteen; a damaged one keeps nearly all of its own.
    """
    agreeing = sum(a == b for a, b in zip(stored, found, strict=False))
    return bool(_IDENTITY.fullmatch(stored)) and agreeing < len(found) / 2
