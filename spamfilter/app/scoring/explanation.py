"""A verdict's arithmetic: each token's evidence, and the fractions behind it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from spamfilter.app.accounts.accounts import Account
from spamfilter.app.scoring.classifier import LoadedMail, LoadedMessage
from spamfilter.app.scoring.score import DISCOUNT, LIFT, PRIOR, Scores
from spamfilter.app.scoring.verdicts import Result
from spamfilter.bayes.counts import HAM, SPAM
from spamfilter.bayes.scoring import Scorer
from spamfilter.tokens import field_of

DISCOUNTED = (
    "Part of this message was discounted: it looks like good text that was added to hide a spam, "
    "so the score goes by the header and the passage that looks most like spam."
)


class TokenEvidence(NamedTuple):
    """What one of a message's tokens adds to its score."""

    token: str
    field: str
    count: int  # type: ignore[assignment]  # the contract's name hides tuple.count
    evidence: float  # positive for spam
    spam_messages: int
    ham_messages: int

    @property
    def is_token(self) -> bool:
        """Whether it is a token, and not a named term such as a rule's."""
        return not isinstance(self, NamedTerm)


class NamedTerm(TokenEvidence):
    """A term of the score that is listed among the tokens."""


@dataclass(frozen=True)
class Explanation(Result):
    """A result with its sum: prior + the tokens' evidence = score. The strongest come first."""

    engine: str
    base_prior: float  # the score of a message with no tokens
    prior_terms: dict[str, float]  # the named terms that `prior` includes, as a reader sees them
    tokens: list[TokenEvidence]

    @property
    def prior(self) -> float:
        """The part of the score that is not in `tokens`."""
        return self.base_prior + sum(self.prior_terms.values())

    @property
    def discount(self) -> float:
        """What leaving the message's padding aside adds."""
        return self.prior_terms.get(DISCOUNT.removeprefix(f"{PRIOR}:"), 0.0)

    @property
    def lift(self) -> float:
        """What is added because few of the labels are spam."""
        return self.prior_terms.get(LIFT.removeprefix(f"{PRIOR}:"), 0.0)

    def as_json(self) -> dict[str, Any]:
        """Return the fields that `explain --json` prints."""
        tokens = [
            {"token": t.token, "field": t.field, "count": t.count, "evidence": t.evidence}
            for t in self.tokens
        ]
        in_prior = {"discount": self.discount, "lift": self.lift}
        return super().as_json() | {"prior": self.prior, **in_prior, "tokens": tokens}


class Fraction(NamedTuple):
    """A smoothed likelihood: (observed + α) / (total + α × outcomes)."""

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
        """Whether any labelled message holds the token."""
        return self.token.spam_messages + self.token.ham_messages > 0

    @property
    def log_ratio(self) -> float:
        """The log of its likelihood in spam over that in good mail."""
        return math.log(self.spam.likelihood / self.ham.likelihood)


class Explainer:
    """One message's explanation by one engine, and the arithmetic behind it."""

    def __init__(self, account: Account, raw: bytes, engine: str | None = None) -> None:
        self.message = LoadedMessage(account, raw)
        self.scores = self.message.score(engine)

    @cached_property
    def explanation(self) -> Explanation:
        """Its result, laid out as a sum."""
        return laid_out(self.message, self.scores, 0, self.scores.results()[0])

    @property
    def confidence(self) -> float:
        """The share of its score that is left when most labels are spam."""
        return self.scores.inputs.scorer.engine.confidence

    def workings(self, tokens: Sequence[TokenEvidence]) -> list[Working]:
        """Return the arithmetic of some of the explanation's tokens. Named terms have none."""
        tokens = [token for token in tokens if token.is_token]
        engine, model = self.scores.inputs.scorer.engine, self.message.model
        without_correction = Scorer.of(engine, model.counts, 0 * model.correction)
        uncorrected = without_correction.token_evidence(self.message.vectors[0])
        place_of = {text: place for place, text in enumerate(self.message.tokens.texts)}
        places = [place_of[token.token] for token in tokens]
        counts = model.counts[places]
        observed, likelihood = engine.observed(counts).tolist(), engine.likelihood(counts).tolist()
        totals, outcomes = engine.total().tolist(), engine.outcomes()

        def fraction(row: int, side: int) -> Fraction:
            return Fraction(
                observed[row][side], engine.alpha, totals[side], outcomes, likelihood[row][side]
            )

        return [
            Working(token, fraction(row, SPAM), fraction(row, HAM), token.evidence - plain)
            for row, (token, plain) in enumerate(zip(tokens, uncorrected[places], strict=True))
        ]


def strongest(mail: LoadedMail, scores: Scores, place: int, number: int) -> list[tuple[str, float]]:
    """Return one message's strongest tokens and named terms, without laying out all the others."""
    texts, evidence = mail.tokenised[place].tokens.texts, scores.token_evidence(place)
    rows = np.argsort(-np.abs(evidence), kind="stable")[:number].tolist()
    terms = list(scores.named_terms(place).items())
    terms += [(texts[row], evidence.item(row)) for row in rows]
    terms.sort(key=lambda term: -abs(term[1]))
    return [term for term in terms[:number] if term[1]]


def laid_out(mail: LoadedMail, scores: Scores, place: int, result: Result) -> Explanation:
    """Return the result of the message at that place, with its sum."""
    its_tokens, counts = mail.tokenised[place].tokens, mail.model.counts[mail.vectors[place].ids]
    texts, seen_in = its_tokens.texts, scores.inputs.scorer.engine.seen_in(counts)
    tokens = map(
        TokenEvidence,
        texts,
        map(field_of, texts),
        its_tokens.counts,
        scores.token_evidence(place).tolist(),
        seen_in[:, SPAM].tolist(),
        seen_in[:, HAM].tolist(),
    )
    named, prior_terms, entries = scores.named_terms(place), {}, []
    for name, amount in named.items():
        field, _, what = name.partition(":")
        if field == PRIOR:
            prior_terms[what] = amount
        else:
            entries.append(NamedTerm(name, field, 1, amount, 0, 0))
    return Explanation(
        **vars(replace(result, note=DISCOUNTED) if DISCOUNT in named else result),
        engine=str(scores.inputs.settings.engine),
        base_prior=scores.terms[PRIOR].amounts.item(place),
        prior_terms=prior_terms,
        tokens=sorted([*entries, *tokens], key=lambda token: -abs(token.evidence)),
    )


def explain(account: Account, raw: bytes, engine: str | None = None) -> Explanation:
    """Return one message's result with its sum, by that engine or the account's."""
    return Explainer(account, raw, engine).explanation
