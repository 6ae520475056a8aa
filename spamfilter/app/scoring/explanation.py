"""A verdict's arithmetic: each token's evidence, and the fractions behind it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from spamfilter.app.accounts.accounts import Account
from spamfilter.app.scoring.classifier import DISCOUNT, LIFT, LoadedMessage
from spamfilter.app.scoring.verdicts import Result
from spamfilter.bayes.adaptive import Adaptive
from spamfilter.bayes.counts import HAM, SPAM
from spamfilter.bayes.scoring import Scorer
from spamfilter.tokens import field_of

TERM_FIELDS = ("rule", "sender", "site")  # of the entries that are no tokens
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
        return self.field not in TERM_FIELDS


@dataclass(frozen=True)
class Explanation(Result):
    """A result with its sum: prior + the tokens' evidence = score. The strongest come first."""

    engine: str
    prior: float  # with the two terms below
    tokens: list[TokenEvidence]
    discount: float = 0.0  # what leaving its padding aside adds
    lift: float = 0.0  # what is added because few of the labels are spam

    @property
    def base_prior(self) -> float:
        """The score of a message with no tokens."""
        return self.prior - self.discount - self.lift

    @property
    def prior_terms(self) -> dict[str, float]:
        """The named terms that the prior includes, by the names that a reader is shown."""
        terms = {DISCOUNT: self.discount, LIFT: self.lift}
        return {name.partition(":")[2]: amount for name, amount in terms.items() if amount}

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

    def __init__(
        self, account: Account, raw: bytes, engine: str | None = None, *, is_fallback: bool = False
    ) -> None:
        self.message = message = LoadedMessage.of(account, raw, is_fallback=is_fallback)
        classifier = message.classifier(engine)
        self._engine, self._model = classifier.scorer.engine, message.model
        self._rows = rows = message.vector
        texts, seen_in = message.tokens.texts, self._engine.seen_in(self._model.counts)
        tokens = map(
            TokenEvidence,
            texts,
            map(field_of, texts),
            rows.counts.tolist(),
            (classifier.scorer.evidence(rows) + 0.0).tolist(),  # the sum turns −0.0 into 0.0
            seen_in[:, SPAM].tolist(),
            seen_in[:, HAM].tolist(),
        )
        scores = classifier.scores([rows])
        all_terms = classifier.named_terms(rows, message.sender, message.site, scores)
        named = {term.name: term.evidence for term in all_terms}
        discount, lift = named.pop(DISCOUNT, 0.0), named.pop(LIFT, 0.0)
        terms = [TokenEvidence(name, field_of(name), 1, by, 0, 0) for name, by in named.items()]
        (result,) = classifier.classify([rows], [message.sender], message.site, scores)
        self.explanation = Explanation(
            **vars(replace(result, note=DISCOUNTED) if discount else result),
            engine=str(classifier.settings.engine),
            prior=self._engine.prior + discount + lift,
            tokens=sorted([*terms, *tokens], key=lambda token: -abs(token.evidence)),
            discount=discount,
            lift=lift,
        )

    @property
    def confidence(self) -> float:
        """The share of its score that is left when most labels are spam."""
        return self._engine.confidence if isinstance(self._engine, Adaptive) else 1.0

    def with_strongest(self, number: int) -> tuple[Result, list[tuple[str, float]]]:
        """Return what `LoadedMessage.with_strongest` would, without scoring again."""
        why = self.explanation
        terms = [(DISCOUNT, why.discount), (LIFT, why.lift)]
        terms += [(token.token, token.evidence) for token in why.tokens[:number]]
        terms.sort(key=lambda term: -abs(term[1]))
        return why, [term for term in terms[:number] if term[1]]

    def workings(self, tokens: Sequence[TokenEvidence]) -> list[Working]:
        """Return the arithmetic of some of the explanation's tokens. Named terms have none."""
        tokens = [token for token in tokens if token.is_token]
        engine, model = self._engine, self._model
        uncorrected = Scorer.of(engine, model.counts, 0 * model.correction).evidence(self._rows)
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


def explain(account: Account, raw: bytes, engine: str | None = None) -> Explanation:
    """Return one message's result with its sum, by that engine or the account's."""
    return Explainer(account, raw, engine).explanation
