"""Scoring mail, with or without its evidence. Nothing here writes to the store."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from spamfilter.app import settings
from spamfilter.app.accounts import Account
from spamfilter.app.messages.preparation import TokenCounts, token_counts
from spamfilter.app.model import verdicts
from spamfilter.app.model.storage import ModelSlice, whole_scorer
from spamfilter.app.model.vectors import vectors_for_scoring, vectors_from_memory
from spamfilter.app.model.verdicts import Result
from spamfilter.app.parallel import M, parsed_batches
from spamfilter.app.settings import Settings
from spamfilter.bayes.counts import HAM, MESSAGES, SPAM, Vector
from spamfilter.store.database import Transaction
from spamfilter.store.model import generations, vocabulary
from spamfilter.store.model.generations import Generation
from spamfilter.terms import Engine
from spamfilter.tokens import Tokenizer, field_of

MAX_TOKENS_IN_MEMORY = 3_000_000  # about 250 MB


class TokenEvidence(NamedTuple):
    token: str
    field: str
    count: int  # type: ignore[assignment]  # the contract's name hides tuple.count
    evidence: float  # positive for spam
    spam_messages: int
    ham_messages: int


@dataclass(frozen=True)
class Explanation(Result):
    """prior + the sum of the tokens' evidence = score. The strongest tokens come first."""

    engine: str
    prior: float
    tokens: list[TokenEvidence]

    def as_json(self) -> dict[str, Any]:
        tokens = [
            {"token": t.token, "field": t.field, "count": t.count, "evidence": t.evidence}
            for t in self.tokens
        ]
        return super().as_json() | {"prior": self.prior, "tokens": tokens}


@dataclass(frozen=True)
class Reading:
    """Messages set against the live model, ready to be scored by any engine."""

    settings: Settings
    window: ModelSlice
    tokens: Sequence[TokenCounts]
    vectors: list[Vector]  # local to the window

    def results(self, engine: str | None = None) -> list[Result]:
        scores = self.window.scorer(self.settings, self._engine(engine)).scores(self.vectors)
        return verdicts.results(scores, self.window.model.totals.messages, self.settings)

    def explanation(self, engine: str | None = None) -> Explanation:
        """Of the first message."""
        scorer, vector = self.window.scorer(self.settings, self._engine(engine)), self.vectors[0]
        texts, seen_in = self.tokens[0].texts, self.window.model.counts[vector.ids, MESSAGES]
        tokens = map(
            TokenEvidence,
            texts,
            map(field_of, texts),
            vector.counts.tolist(),
            (scorer.evidence(vector) + 0.0).tolist(),  # the sum turns −0.0 into 0.0
            seen_in[:, SPAM].tolist(),
            seen_in[:, HAM].tolist(),
        )
        return Explanation(
            **vars(self.results(engine)[0]),
            engine=self._engine(engine),
            prior=scorer.engine.prior,
            tokens=sorted(tokens, key=lambda token: -abs(token.evidence)),
        )

    def _engine(self, name: str | None) -> str:
        return self.settings.engine if name is None else Engine.parse(name)


def read(account: Account, raw: bytes) -> Reading:
    with account.read() as tx:
        generation = generations.live(tx)
        return _reading(tx, generation, [token_counts(raw, Tokenizer(generation.stemming))])


def classify(account: Account, raw: bytes, engine: str | None = None) -> Result:
    return read(account, raw).results(engine)[0]


def explain(account: Account, raw: bytes, engine: str | None = None) -> Explanation:
    return read(account, raw).explanation(engine)


def classify_all(
    account: Account, mails: Iterable[M], engine: str | None = None, workers: int = 1
) -> Iterator[tuple[M, Result]]:
    """In order, in batches. A long run reads the whole model once, and keeps to it."""
    with account.read() as tx:
        stemming = generations.live(tx).stemming
    whole, looked_up = None, 0
    for batch in parsed_batches(
        mails, partial(token_counts, tokenizer=Tokenizer(stemming)), workers
    ):
        batch_mails, tokens = zip(*batch, strict=True)
        looked_up += sum(len(message.counts) for message in tokens)
        with account.read() as tx:
            generation = generations.live(tx)
            if whole is None and generation.stemming != stemming:  # a retrain switched it
                tokens = tuple(
                    token_counts(mail.raw, Tokenizer(generation.stemming)) for mail in batch_mails
                )
            elif whole is None and _WholeModel.pays(tx, looked_up):
                whole = _WholeModel(tx, generation, engine)
            if whole:
                found = whole.results(tokens)
            else:
                found = _reading(tx, generation, tokens).results(engine)
        yield from zip(batch_mails, found, strict=True)


class _WholeModel:
    def __init__(self, tx: Transaction, generation: Generation, engine: str | None) -> None:
        self._settings = settings.load(tx)
        self._scorer = whole_scorer(tx, generation, self._settings, engine and Engine.parse(engine))
        self._vocabulary = vocabulary.whole(tx)

    @staticmethod
    def pays(tx: Transaction, looked_up: int) -> bool:
        """Reading a token with all the others costs about half as much as looking it up."""
        return vocabulary.size(tx) <= min(2 * looked_up, MAX_TOKENS_IN_MEMORY)

    def results(self, tokens: Sequence[TokenCounts]) -> list[Result]:
        scores = self._scorer.scores(vectors_from_memory(self._vocabulary, tokens))
        return verdicts.results(scores, self._scorer.engine.class_sizes, self._settings)


def _reading(tx: Transaction, generation: Generation, tokens: Sequence[TokenCounts]) -> Reading:
    vectors = vectors_for_scoring(tx, tokens)
    window = ModelSlice(tx, generation, vectors)
    return Reading(settings.load(tx), window, tokens, [window.reindex(v) for v in vectors])
