"""From vectors to scores to verdicts, for every door and job. Nothing here writes to the store."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from spamfilter.app.accounts.accounts import Account
from spamfilter.app.accounts.settings import Settings, load_settings
from spamfilter.app.model.storage import ModelSlice, describe, whole_scorer
from spamfilter.app.model.vectors import vectors_for_scoring
from spamfilter.app.parallel import M, batched, parsed_batches
from spamfilter.app.preparation import (
    TokenCounts,
    parsed_for_scoring,
    token_counts,
    tokens_and_claim,
)
from spamfilter.app.scoring.digest_signature import is_digest
from spamfilter.app.scoring.sender_term import ScoreTerm, SenderTerms
from spamfilter.app.scoring.senders import OWN_DIGEST, Standing, standings
from spamfilter.app.scoring.site import site_scores_of_tokens
from spamfilter.app.scoring.verdicts import Result, decide, labels_needed
from spamfilter.bayes.core import Floats, sigmoid
from spamfilter.bayes.counts import HAM, SPAM, Vector
from spamfilter.bayes.model import TextModel
from spamfilter.bayes.scoring import Scorer, Scores
from spamfilter.bayes.site import site_terms
from spamfilter.mail import Message
from spamfilter.mail.authentication import SenderClaim
from spamfilter.store.database import Transaction
from spamfilter.store.faults import unreadable
from spamfilter.store.model import generations
from spamfilter.terms import NOBODY, Engine, Verdict
from spamfilter.tokens import Tokenizer

SCORED_AT_ONCE = 100  # messages, so that the arrays stay in the processor's cache
SITE_TERM = "site:model"
DISCOUNT, LIFT = "prior:padding discounted", "prior:lift for rare spam"  # named terms
NOTHING_KNOWN = "Nothing in this message has been learned yet."
MAYBE_PADDED = "Mail that may be spam padded with good-looking text is unsure, whatever its score."


@dataclass(frozen=True)
class Classifier:
    """A model, or the slice of one that some messages need, with the settings to apply.

    Methods take `senders`, one for each vector, and the site model's scores of the vectors as
    `site`. With neither, they give the model's own opinion.
    """

    scorer: Scorer
    settings: Settings
    model_slice: ModelSlice | None = None  # with none, token ids index the scorer directly

    @classmethod
    def of(cls, model: TextModel, settings: Settings) -> Self:
        """Return a classifier for vectors whose ids are the model's rows."""
        engine = model.engine(settings.engine, settings.alpha)
        return cls(Scorer.of(engine, model.counts, model.correction), settings)

    @classmethod
    def of_slice(cls, model_slice: ModelSlice, settings: Settings) -> Self:
        """Return a classifier for the vectors that the slice was read for."""
        return replace(cls.of(model_slice.model, settings), model_slice=model_slice)

    @classmethod
    def for_vectors(
        cls, tx: Transaction, vectors: Iterable[Vector], engine: str | None = None
    ) -> Self:
        """Read as much of the live model as these vectors need."""
        model_slice = ModelSlice(tx, generations.live(tx), vectors)
        return cls.of_slice(model_slice, load_settings(tx).with_engine(engine))

    @classmethod
    def whole(cls, tx: Transaction, engine: str | None = None) -> Self:
        """Read all of the live model, which pays for thousands of messages."""
        empty = cls.for_vectors(tx, [], engine)
        return cls(whole_scorer(tx, empty.scorer), empty.settings)

    def scores(self, vectors: Sequence[Vector]) -> Scores:
        """Return the scores of one or more vectors."""
        rows = list(map(self.model_slice.reindex, vectors) if self.model_slice else vectors)
        parts = list(map(self.scorer.scores, batched(rows, SCORED_AT_ONCE)))
        scores = Scores(*map(np.concatenate, zip(*parts, strict=True))) if parts[1:] else parts[0]
        if not np.isfinite(scores.log_odds).all():
            raise unreadable("The model")
        return scores

    def verdicts(
        self,
        vectors: Sequence[Vector],
        senders: Sequence[Standing] = (),
        site: Floats | None = None,
    ) -> list[tuple[str, float]]:
        """Return each vector's verdict and score, which is all that the store keeps."""
        verdicts, log_odds, _ = self._decide(vectors, self.scores(vectors), senders, site)
        return list(zip(verdicts, log_odds, strict=True))

    def classify(
        self,
        vectors: Sequence[Vector],
        senders: Sequence[Standing] = (),
        site: Floats | None = None,
        scores: Scores | None = None,
    ) -> list[Result]:
        """Return each vector's whole result. A caller that has their `scores` may pass them."""
        scores, sizes = scores or self.scores(vectors), self.scorer.engine.class_sizes
        too_few = labels_needed(sizes[SPAM], sizes[HAM])
        notes = [too_few or (None if known else NOTHING_KNOWN) for known in scores.known_tokens]
        if site is not None and self._uses_site:  # whatever it knows, or a note would tell
            notes = [None] * len(vectors)
        verdicts, log_odds, terms = self._decide(vectors, scores, senders, site)
        probabilities = sigmoid(np.array(log_odds))
        leans_to_ham = probabilities <= self.settings.ham_cutoff
        for place in np.flatnonzero(scores.maybe_padded & leans_to_ham).tolist():
            notes[place] = MAYBE_PADDED
        for place in terms:
            if verdicts[place] != Verdict.UNSURE:
                notes[place] = None
        return list(map(Result, verdicts, probabilities.tolist(), log_odds, notes))

    def named_terms(
        self, vector: Vector, sender: Standing, site: Floats | None, scores: Scores | None = None
    ) -> list[ScoreTerm]:
        """Return the parts of one message's score that are neither the prior nor a token's."""
        scores = scores or self.scores([vector])
        of_engine = {DISCOUNT: scores.discount.item(), LIFT: scores.lift.item()}
        terms = [ScoreTerm(name, evidence) for name, evidence in of_engine.items() if evidence]
        return terms + self._decide([vector], scores, [sender], site)[2].get(0, [])

    @property
    def _uses_site(self) -> bool:
        return self.settings.engine == Engine.ADAPTIVE

    def _decide(
        self,
        vectors: Sequence[Vector],
        scores: Scores,
        senders: Sequence[Standing],
        site: Floats | None,
    ) -> tuple[list[str], list[float], dict[int, list[ScoreTerm]]]:
        """Add the site's and the senders' terms. Return verdicts, scores, and terms by place."""
        log_odds, class_sizes = scores.log_odds.tolist(), self.scorer.engine.class_sizes
        terms: dict[int, list[ScoreTerm]] = {}
        site = site if self._uses_site else None
        if site is not None:
            site = np.where(scores.discount > 0, 0.0, site)  # its score would bring padding back in
            familiarity = scores.known_tokens / [len(vector.ids) or 1 for vector in vectors]
            amounts = site_terms(scores.log_odds, site, familiarity, class_sizes) + 0.0  # no −0.0
            terms = {
                at: [ScoreTerm(SITE_TERM, amount)] for at, amount in enumerate(amounts.tolist())
            }
            log_odds = (scores.log_odds + amounts).tolist()
        sender_terms = SenderTerms(self.settings)
        for place, sender in enumerate(senders):
            if sender.has_term and (term := sender_terms.term(sender, log_odds[place])):
                terms.setdefault(place, []).append(term)
                log_odds[place] += term.evidence
        if terms:
            scores = scores._replace(log_odds=np.array(log_odds))
        verdicts = decide(scores, class_sizes, self.settings, site)
        for place, (*_, last) in terms.items():
            if last.verdict:
                verdicts[place] = last.verdict.value
        return verdicts, log_odds, terms


@dataclass(frozen=True)
class LoadedMessage:
    """One message's tokens and sender, with what the live model knows of them, for any engine."""

    parsed: Message
    tokens: TokenCounts
    vector: Vector  # of the rows of `model`
    model: TextModel  # of its tokens alone
    tokenizer: Tokenizer
    settings: Settings
    claim: SenderClaim
    sender: Standing  # as far as the score needs it
    site: Floats | None  # the site model's score of it, alone in an array

    @classmethod
    def of(cls, account: Account, raw: bytes, *, is_fallback: bool = False) -> Self:
        """Tokenise the message, and read what the account knows of its tokens and its sender.

        A fallback lends its model to somebody else's mail, but not its rules or correspondents.
        The account NOBODY has learned nothing, so only the site's model and rules speak for it.
        """
        with account.read() as tx:
            settings = load_settings(tx)
            if account.id == NOBODY:
                generation = describe(TextModel.empty(0), settings.alpha_adaptive, Tokenizer())
            else:
                generation = generations.live(tx)
            tokenizer = Tokenizer.of(generation.fingerprint)
            parsed, tokens, claim = parsed_for_scoring(raw, tokenizer)
            (vector,) = vectors_for_scoring(tx, [tokens])
            owner = replace(tx, account_id=NOBODY) if is_fallback else tx
            (sender,) = standings(owner, [claim], terms_only=True)
            sender = OWN_DIGEST if is_digest(tx, raw) else sender
            site = site_scores_of_tokens(tx, [tokens])
            model, vector = ModelSlice(tx, generation, [vector]).rows_of(vector)
        return cls(parsed, tokens, vector, model, tokenizer, settings, claim, sender, site)

    def classifier(self, engine: str | None = None) -> Classifier:
        """Return its classifier, with that engine or the account's."""
        return Classifier.of(self.model, self.settings.with_engine(engine))

    def classify(self, engine: str | None = None) -> Result:
        """Return its result, by that engine or the account's."""
        return self.classifier(engine).classify([self.vector], [self.sender], self.site)[0]

    def with_strongest(self, number: int) -> tuple[Result, list[tuple[str, float]]]:
        """Return its result and its strongest terms, named ones included, from one scoring."""
        classifier = self.classifier()
        scores = classifier.scores([self.vector])
        (result,) = classifier.classify([self.vector], [self.sender], self.site, scores)
        if not number:
            return result, []
        terms = []
        evidence = classifier.scorer.evidence(self.vector)
        # Where the prior and the tokens make up the score, there is no named term to look for.
        if abs(classifier.scorer.engine.prior + evidence.sum() - result.score) > 1e-9:
            named = classifier.named_terms(self.vector, self.sender, self.site, scores)
            terms = [(term.name, term.evidence) for term in named]
        texts, strongest = self.tokens.texts, np.argsort(-np.abs(evidence), kind="stable")[:number]
        terms += [(texts[place], evidence.item(place)) for place in strongest]
        terms.sort(key=lambda term: -abs(term[1]))
        return result, [term for term in terms[:number] if term[1]]


def classify(account: Account, raw: bytes, engine: str | None = None) -> Result:
    """Return one message's result, by that engine or the account's."""
    return LoadedMessage.of(account, raw).classify(engine)


def classify_all(
    account: Account, mails: Iterable[M], engine: str | None = None, workers: int = 1
) -> Iterator[tuple[M, Result]]:
    """Yield each mail with its result, in order."""
    with account.read() as tx:
        tokenizer = Tokenizer.of(generations.live(tx).fingerprint)
    for batch in parsed_batches(mails, partial(tokens_and_claim, tokenizer=tokenizer), workers):
        batch_mails, parsed = zip(*batch, strict=True)
        tokens, claims = zip(*parsed, strict=True)
        with account.read() as tx:
            if (live := Tokenizer.of(generations.live(tx).fingerprint)) != tokenizer:
                # A retrain switched it meanwhile.
                tokens = tuple(token_counts(mail.raw, live) for mail in batch_mails)
            vectors = vectors_for_scoring(tx, tokens)
            classifier = Classifier.for_vectors(tx, vectors, engine)
            senders = standings(tx, claims, terms_only=True)
            for place, mail in enumerate(batch_mails):
                if is_digest(tx, mail.raw):
                    senders[place] = OWN_DIGEST
            site = site_scores_of_tokens(tx, tokens)
        yield from zip(batch_mails, classifier.classify(vectors, senders, site), strict=True)
