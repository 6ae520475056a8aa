"""What the live model makes of single tokens."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from spamfilter.app.accounts import Account
from spamfilter.app.messages.preparation import TokenCounts
from spamfilter.app.model.classifier import Classifier
from spamfilter.app.model.storage import ModelSlice
from spamfilter.app.model.vectors import vectors_for_scoring
from spamfilter.app.settings import load_settings
from spamfilter.bayes.core import Ints
from spamfilter.bayes.counts import HAM, MESSAGES, SPAM, Vector
from spamfilter.store.database import Transaction
from spamfilter.store.model import generations, vocabulary
from spamfilter.tokens import Tokenizer, field_of

MAX_TOP_TOKENS = 12
# Only a token's text says that it is a word, so this many are read to find the strongest words.
CANDIDATES = 2000
MAX_QUERY_LENGTH = 300


class Weight(NamedTuple):
    """How often a token was seen in each class, and what that says."""

    token: str
    spam_messages: int
    ham_messages: int
    log_ratio: float  # of the smoothed likelihoods, in the account's engine; positive for spam


class TopTokens(NamedTuple):
    """The strongest tokens for each class."""

    spam: list[Weight]
    ham: list[Weight]


def top_tokens(account: Account, *, words_only: bool) -> TopTokens:
    """Return the strongest tokens, strongest first. It reads the whole model, a page at a time."""
    with account.read() as tx:
        generation = generations.live(tx)
        engine = Classifier.for_vectors(tx, []).scorer.engine
        ids, ratios = np.zeros(0, np.int64), np.zeros(0)
        for blocks in generations.all_blocks(tx, generation.id):
            ids = np.concatenate([ids, blocks.token_ids])
            ratios = np.concatenate([ratios, engine.log_ratios(blocks.counts)])
            order = np.flatnonzero(ratios)[np.argsort(ratios[ratios != 0])]
            extremes = np.union1d(order[:CANDIDATES], order[-CANDIDATES:])
            ids, ratios = ids[extremes], ratios[extremes]
        texts = vocabulary.texts_of(tx, ids.tolist())
        if words_only:
            texts = {key: t for key, t in texts.items() if field_of(t) in ("subject", "body")}
        weights = _weights(tx, list(texts.values()), np.array(list(texts), np.int32))
    weights.sort(key=lambda weight: (-abs(weight.log_ratio), weight.token))
    return TopTokens(
        [weight for weight in weights if weight.log_ratio > 0][:MAX_TOP_TOKENS],
        [weight for weight in weights if weight.log_ratio < 0][:MAX_TOP_TOKENS],
    )


def look_up(account: Account, query: str) -> list[Weight]:
    """Return the learned tokens among: the query as typed, its words, and their pairs."""
    typed = " ".join(query[:MAX_QUERY_LENGTH].replace("\0", " ").split())
    with account.read() as tx:
        spans = Tokenizer.of(generations.live(tx).fingerprint).word_spans(typed, "body")
        words = [word for _, _, its_words in spans for word in its_words]
        in_fields = (prefix + word for word in words for prefix in ("", "subject:"))
        texts = [typed, typed.lower(), *map(" ".join, pairwise(words)), *in_fields]
        tokens = TokenCounts.of(dict.fromkeys(filter(None, texts), 1))
        weights = _weights(tx, tokens.texts, vectors_for_scoring(tx, [tokens])[0].ids)
    return [weight for weight in weights if weight.spam_messages or weight.ham_messages]


def not_tokens(query: str) -> list[str]:
    """Return the pieces of a query that hold no word, such as "$", and so are never counted."""
    tokenizer = Tokenizer()
    return [
        piece
        for piece in query[:MAX_QUERY_LENGTH].split()
        if not any(words for _, _, words in tokenizer.word_spans(piece, "body"))
    ]


def _weights(tx: Transaction, texts: Sequence[str], ids: Ints) -> list[Weight]:
    vector = Vector(ids, np.ones_like(ids))
    model_slice = ModelSlice(tx, generations.live(tx), [vector])
    counts, _ = model_slice.model.rows(model_slice.reindex(vector).ids)
    ratios = Classifier.of_slice(model_slice, load_settings(tx)).scorer.engine.log_ratios(counts)
    spam, ham = counts[:, MESSAGES, SPAM], counts[:, MESSAGES, HAM]
    return list(map(Weight, texts, spam.tolist(), ham.tolist(), ratios.tolist()))
