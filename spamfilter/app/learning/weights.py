"""What the live model makes of single tokens."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from spamfilter.app.accounts.accounts import Account
from spamfilter.app.accounts.settings import load_settings
from spamfilter.app.model import storage
from spamfilter.app.model.storage import ModelSlice
from spamfilter.app.model.vectors import by_key, vectors_for_scoring
from spamfilter.app.preparation import TokenCounts
from spamfilter.bayes.core import Ints
from spamfilter.bayes.counts import HAM, MESSAGES, SPAM, Vector
from spamfilter.bayes.textbook import TextEngine
from spamfilter.store.database import Database, Transaction
from spamfilter.store.model import generations, vocabulary
from spamfilter.tokens import Tokenizer, field_of

MAX_TOP_TOKENS = 12
# Only a token's text says that it is a word, so this many are read to find the strongest words.
CANDIDATES = 2000
KEPT = 50  # so that those which new labels bring to the top are among them
MAX_CHANGE = 0.05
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


class _Ranking(NamedTuple):
    """The tokens that were strongest when an account's whole model was last read."""

    ranked_by: tuple[int, str, float]  # the generation, the engine and its smoothing
    labels: Ints  # the size of each class
    keys: list[int]  # not texts, so that a deleted word is not shown


_rankings: WeakKeyDictionary[Database, dict[int, _Ranking]] = WeakKeyDictionary()


def top_tokens(account: Account, *, words_only: bool) -> TopTokens:
    """Return the strongest tokens, strongest first."""
    with account.read() as tx:
        texts = _candidates(tx, _rankings.setdefault(account.database, {}))
        if words_only:
            texts = {key: text for key, text in texts.items() if _is_word(text)}
        weights = _weights(tx, list(texts.values()), np.array(list(texts), np.int32))
    weights.sort(key=lambda weight: (-abs(weight.log_ratio), weight.token))
    return TopTokens(
        [weight for weight in weights if weight.log_ratio > 0][:MAX_TOP_TOKENS],
        [weight for weight in weights if weight.log_ratio < 0][:MAX_TOP_TOKENS],
    )


def _candidates(tx: Transaction, rankings: dict[int, _Ranking]) -> dict[int, str]:
    """Return the texts, by id, of the tokens among which the strongest are.

    Reading a large model takes most of a second, so the last ranking serves until a retrain, a
    change of engine, or a class that has changed by over MAX_CHANGE.
    """
    generation, settings = generations.live(tx), load_settings(tx)
    ranked_by = generation.id, settings.engine, settings.alpha
    labels, last = storage.totals_of(generation).messages, rankings.get(tx.account_id)
    if last and last.ranked_by == ranked_by and np.allclose(last.labels, labels, rtol=MAX_CHANGE):
        return vocabulary.texts_with_keys(tx, last.keys)
    texts = _strongest(tx, storage.live_engine(tx, settings.engine, settings.alpha), generation.id)
    keys = np.frombuffer(TokenCounts.of(dict.fromkeys(texts.values(), 1)).keys, np.int64)
    rankings[tx.account_id] = _Ranking(ranked_by, labels, keys.tolist())
    return texts


def _strongest(tx: Transaction, engine: TextEngine, model_id: int) -> dict[int, str]:
    """Return the texts, by id, of each class's KEPT strongest tokens and KEPT strongest words."""
    ids, ratios = np.zeros(0, np.int64), np.zeros(0)
    for blocks in generations.all_blocks(tx, model_id):
        ids = np.concatenate([ids, blocks.token_ids])
        ratios = np.concatenate([ratios, engine.log_ratios(blocks.counts)])
        order = np.flatnonzero(ratios)[np.argsort(ratios[ratios != 0])]
        if len(order) > 2 * CANDIDATES:
            order = np.concatenate([order[:CANDIDATES], order[-CANDIDATES:]])
        ids, ratios = ids[order], ratios[order]
    texts = vocabulary.texts_of(tx, ids.tolist())
    ratio_of = dict(zip(ids.tolist(), ratios.tolist(), strict=True))
    ranked = sorted(texts, key=lambda key: (-abs(ratio_of[key]), texts[key]))
    kept = []
    for is_spam in (True, False):
        its_own = [key for key in ranked if (ratio_of[key] > 0) == is_spam]
        kept += its_own[:KEPT] + [key for key in its_own if _is_word(texts[key])][:KEPT]
    return {key: texts[key] for key in kept}


def _is_word(token: str) -> bool:
    return field_of(token) in ("subject", "body")


def look_up(account: Account, query: str) -> list[Weight]:
    """Return the learned tokens among: the query as typed, its words, and their pairs."""
    typed = " ".join(query[:MAX_QUERY_LENGTH].replace("\0", " ").split())
    with account.read() as tx:
        spans = Tokenizer.of(generations.live(tx).fingerprint).word_spans(typed, "body")
        words = [word for _, _, its_words in spans for word in its_words]
        in_fields = (prefix + word for word in words for prefix in ("", "subject:"))
        texts = [typed, typed.lower(), *map(" ".join, pairwise(words)), *in_fields]
        tokens = TokenCounts.of(dict.fromkeys(filter(None, texts), 1))
        weights = _weights(tx, tokens.texts, vectors_for_scoring(tx, by_key([tokens])).ids)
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
    settings = load_settings(tx)
    ratios = model_slice.model.engine(settings.engine, settings.alpha).log_ratios(counts)
    spam, ham = counts[:, MESSAGES, SPAM], counts[:, MESSAGES, HAM]
    return list(map(Weight, texts, spam.tolist(), ham.tolist(), ratios.tolist()))
