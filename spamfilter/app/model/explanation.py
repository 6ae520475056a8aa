"""A verdict's arithmetic, laid out for a reader: every engine, every fraction, every word."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from spamfilter.app.accounts import Account
from spamfilter.app.model import classifier, storage
from spamfilter.app.model.classifier import Explanation, Reading, TokenEvidence
from spamfilter.app.model.verdicts import Result
from spamfilter.bayes.adaptive import Adaptive
from spamfilter.bayes.counts import HAM, SPAM
from spamfilter.bayes.scoring import Scorer
from spamfilter.bayes.textbook import TextEngine
from spamfilter.terms import Engine
from spamfilter.tokens import Tokenizer

STRONGEST = 8
MAX_TINTED_CHARACTERS = 20_000
# A word's strength is how many of these shares of the strongest word's evidence it reaches.
_SHARES = (0.25, 0.5, 0.75)
MAX_TINTED_WORDS = 30
_GROUPS = {"subject": "Other words", "body": "Other words", "pair": "Other word pairs"}
_LAST_GROUP = "Other tokens"


class Fraction(NamedTuple):
    """(observed + α) / (total + α × outcomes) = likelihood."""

    observed: int
    alpha: float
    total: int
    outcomes: int
    likelihood: float


class Working(NamedTuple):
    """One token's evidence, with the fractions behind it."""

    token: TokenEvidence
    spam: Fraction
    ham: Fraction
    correction: float  # the part of its evidence that is the adaptive engine's learned correction

    @property
    def is_learned(self) -> bool:
        return self.token.spam_messages + self.token.ham_messages > 0

    @property
    def log_ratio(self) -> float:
        return math.log(self.spam.likelihood / self.ham.likelihood)


class Step(NamedTuple):
    """A stretch of the way from nought to the score."""

    name: str
    start: float
    end: float
    working: Working | None = None


class Piece(NamedTuple):
    """A stretch of text. With a token, it is a word of strength 1 to 3."""

    text: str
    token: TokenEvidence | None = None
    strength: int = 0


@dataclass(frozen=True)
class Reasons:
    reading: Reading
    explanation: Explanation

    def by_engine(self) -> dict[str, Result]:
        return {name: self.reading.results(name)[0] for name in Engine}

    @property
    def confidence(self) -> float:
        """The share of its score that is left when most labels are spam."""
        return self._engine.confidence if isinstance(self._engine, Adaptive) else 1.0

    def workings(self, start: int, stop: int) -> list[Working]:
        """Of a stretch of the tokens, which run from the strongest to the weakest."""
        tokens, model = self.explanation.tokens[start:stop], self.reading.window.model
        engine, vector = self._engine, self.reading.vectors[0]
        places = {text: place for place, text in enumerate(self.reading.tokens[0].texts)}
        chosen = [places[token.token] for token in tokens]
        counts = model.counts[vector.ids.take(chosen)]
        total, outcomes = engine.total(), engine.outcomes()
        uncorrected = Scorer.of(engine, model.counts, 0 * model.correction).evidence(vector)
        corrections = [
            token.evidence - float(uncorrected[place])
            for token, place in zip(tokens, chosen, strict=True)
        ]
        spam, ham = (
            [
                Fraction(int(seen), engine.alpha, int(total[side]), outcomes, float(likelihood))
                for seen, likelihood in zip(
                    engine.observed(counts)[:, side],
                    engine.likelihood(counts)[:, side],
                    strict=True,
                )
            ]
            for side in (SPAM, HAM)
        )
        return list(map(Working, tokens, spam, ham, corrections))

    def steps(self) -> list[Step]:
        """The prior, the strongest tokens, then the others by kind."""
        steps = [Step("Prior", 0.0, self.explanation.prior)]
        for working in self.workings(0, STRONGEST):
            if evidence := working.token.evidence:
                reached = steps[-1].end
                steps.append(Step(working.token.token, reached, reached + evidence, working))
        others = dict.fromkeys([*_GROUPS.values(), _LAST_GROUP], 0.0)
        for token in self.explanation.tokens[STRONGEST:]:
            others[_GROUPS.get(token.field, _LAST_GROUP)] += token.evidence
        for name, evidence in others.items():
            if evidence:
                steps.append(Step(name, steps[-1].end, steps[-1].end + evidence))
        return steps

    def tinted(self, text: str, field: str) -> Iterator[Piece]:
        """All of the subject's or the body's text, in pieces."""
        words, reached = self._telling_words, 0
        stemming = self.reading.window.generation.stemming
        for start, end, tokens in Tokenizer(stemming).word_spans(
            text[:MAX_TINTED_CHARACTERS], field
        ):
            found = [words[token] for token in tokens if token in words]
            if found and start >= reached and end < MAX_TINTED_CHARACTERS:
                yield Piece(text[reached:start])
                yield max(found, key=lambda word: word.strength)._replace(text=text[start:end])
                reached = end
        yield Piece(text[reached:])

    @cached_property
    def _engine(self) -> TextEngine:
        model, settings = self.reading.window.model, self.reading.settings
        return storage.engine_of(model, settings, self.explanation.engine)

    @cached_property
    def _telling_words(self) -> dict[str, Piece]:
        words = [
            t for t in self.explanation.tokens if t.field in ("subject", "body") and t.evidence
        ]
        strongest = max((abs(word.evidence) for word in words), default=0.0)
        return {
            word.token: Piece("", word, strength)
            for word in words[:MAX_TINTED_WORDS]
            if (strength := sum(abs(word.evidence) >= share * strongest for share in _SHARES))
        }


def of(account: Account, raw: bytes, engine: str | None = None) -> Reasons:
    reading = classifier.read(account, raw)
    return Reasons(reading, reading.explanation(engine))
