"""The score: its terms in order, and the verdict that follows. Nothing here reads the store."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial, reduce
from operator import or_
from typing import NamedTuple, Self, TypeVar

import numpy as np

from spamfilter.app.accounts.settings import Settings
from spamfilter.app.scoring.impersonation import NO_RESEMBLANCE, Resemblance
from spamfilter.app.scoring.sender_term import SenderTerm, SenderTerms
from spamfilter.app.scoring.senders import STRANGER, Sender
from spamfilter.app.scoring.verdicts import Result, decide, labels_needed
from spamfilter.bayes.adaptive import log_ratios_in
from spamfilter.bayes.attachments import attachment_terms, with_attached, without_attached
from spamfilter.bayes.batch import PAGE, Batch
from spamfilter.bayes.core import Floats, Ints, Numbers, sigmoid
from spamfilter.bayes.counts import HAM, SPAM
from spamfilter.bayes.lift import lift
from spamfilter.bayes.ordinary import UNSURE_SCORE, Comparison, compare, ordinary_terms
from spamfilter.bayes.padding import Padding, find_padding
from spamfilter.bayes.quoting import quoting_terms
from spamfilter.bayes.scoring import KNOWN, TOKENS, PartSums, Scorer
from spamfilter.bayes.site import SiteOpinion, site_terms
from spamfilter.store.faults import unreadable
from spamfilter.terms import Engine, Verdict

# A term is named like a token, "field:what". An explanation's prior includes the field "prior".
PRIOR, EVIDENCE = "prior", "tokens"
DISCOUNT = "prior:padding discounted"
LIFT = "prior:lift for rare spam"
SITE = "site:model"
QUOTING = "quoted:not its own words"
ORDINARY = "ordinary:good mail"
ATTACHED = "attached:the body outweighs it"
SENDER_TERMS = SENDER, RESEMBLANCE = "sender", "resemblance"

NOTHING_KNOWN = "Nothing in this message has been learned yet."
NOT_BY_LABELS = "Mail that your labels do not clear is unsure, however ordinary it looks."
MAYBE_PADDED = "Mail that may be spam padded with good-looking text is unsure, whatever its score."

T = TypeVar("T")


@dataclass(frozen=True)
class Inputs:
    """All that some messages' scores depend on. The entrances in classifier.py gather it."""

    settings: Settings
    scorer: Scorer
    vectors: Batch
    # For the messages at some places, the number of ordinary messages that hold each token.
    ordinary: Callable[[Ints], Ints]
    senders: Sequence[Sender]
    resemblances: Sequence[Resemblance]
    site: SiteOpinion | None  # if the site model has a part in this account's scores

    @classmethod
    def without_store(
        cls, settings: Settings, scorer: Scorer, vectors: Batch, ordinary: Ints
    ) -> Self:
        """Return the inputs for a model in memory, which knows no sender and has no site.

        `ordinary` has a count for each of the vectors' ids.
        """
        strangers = [STRANGER] * len(vectors), [NO_RESEMBLANCE] * len(vectors)
        return cls(settings, scorer, vectors, partial(vectors.select, ordinary), *strangers, None)

    @cached_property
    def sums(self) -> PartSums:
        """The sums over each part of each message."""
        return self.scorer.part_sums(self.vectors)

    def comparison(self, places: Ints) -> Comparison:
        """Return how these messages compare with ordinary good mail, and with the known spam."""
        batch, pages = self.vectors, []
        sizes = batch.part_sizes()
        for first in range(0, len(places), PAGE):
            page = places[first : first + PAGE]
            ratios = log_ratios_in(self.scorer.table, batch.select(batch.ids, page))
            if self.site:
                ratios = np.maximum(ratios, batch.select(self.site.ratios, page))
            pages.append(compare(sizes[page], self.ordinary(page), ratios))
        return Comparison._make(map(np.concatenate, zip(*pages, strict=True)))

    @cached_property
    def padding(self) -> Padding:
        """What is made of each message's padding."""
        return find_padding(
            self.scorer, self.vectors, self.sums, lambda places: self.comparison(places).only_spam
        )

    @property
    def class_sizes(self) -> Numbers:
        """The number of labels in each class that the engine counts."""
        return self.scorer.engine.class_sizes


class Term(NamedTuple):
    """What one term adds to each message's score, and what it says of the verdicts.

    The arrays have a value for each message, and the mappings are by a message's place.
    """

    amounts: Floats
    informed: Numbers | bool = False  # it knows enough of the message for a verdict
    never_ham: Numbers | bool = False
    note: str | None = None  # why, where that makes a verdict unsure
    names: Mapping[int, str] = {}  # to show it by, where that depends on the message
    verdicts: Mapping[int, str] = {}  # where it settles them, however few the labels
    notes: Mapping[int, str] = {}  # why, where it settles one as unsure


def score(inputs: Inputs) -> "Scores":
    """Return the messages' scores: the sum of these terms, each of which sees those before it."""
    scores = Scores(inputs)
    scores.add(PRIOR, _prior)
    scores.add(EVIDENCE, _evidence)
    if inputs.settings.engine == Engine.ADAPTIVE:
        scores.add(DISCOUNT, _discount)
        scores.add(LIFT, _lift)
        scores.add(SITE, _site)
        scores.add(QUOTING, _quoting)
        scores.add(ORDINARY, _ordinary)
        scores.add(ATTACHED, _attached)
    scores.add(SENDER, _sender)
    scores.add(RESEMBLANCE, _resemblance)
    return scores


def with_resemblances(scores: "Scores", resemblances: Sequence[Resemblance]) -> "Scores":
    """Return what `score` gives for these resemblances. Only the last term depends on them."""
    inputs = replace(scores.inputs, resemblances=resemblances)
    scores = Scores(inputs, scores.without(RESEMBLANCE).terms)
    scores.add(RESEMBLANCE, _resemblance)
    return scores


def _prior(inputs: Inputs, so_far: "Scores") -> Term:
    return Term(np.full(len(inputs.vectors), inputs.scorer.engine.prior))


def _evidence(inputs: Inputs, so_far: "Scores") -> Term:
    sums, sizes = inputs.sums.whole, inputs.class_sizes
    evidence = inputs.scorer.evidence(sums)
    if not np.isfinite(so_far.log_odds + evidence).all():
        raise unreadable("The model")
    has_labels = not labels_needed(sizes[SPAM], sizes[HAM])
    return Term(evidence, informed=has_labels & (sums[KNOWN] > 0))


def _discount(inputs: Inputs, so_far: "Scores") -> Term:
    return Term(inputs.padding.discount, never_ham=inputs.padding.suspected, note=MAYBE_PADDED)


def _lift(inputs: Inputs, so_far: "Scores") -> Term:
    return Term(lift(inputs.class_sizes, so_far.log_odds, inputs.sums.structure[TOKENS]))


def _site(inputs: Inputs, so_far: "Scores") -> Term | None:
    if inputs.site is None:
        return None
    # The site scores the whole message, which would bring discounted padding back in.
    site = np.where(inputs.padding.discount > 0, 0.0, inputs.site.scores)
    sums = inputs.sums.whole
    familiarity = sums[KNOWN] / np.maximum(sums[TOKENS], 1)
    amounts = site_terms(so_far.log_odds, site, familiarity, inputs.class_sizes)
    # It is listed even where it is 0, so that its absence tells nothing of colleagues' mail.
    return Term(amounts, informed=site != 0, names=dict.fromkeys(range(len(site)), SITE))


def _quoting(inputs: Inputs, so_far: "Scores") -> Term | None:
    if not (so_far.log_odds > UNSURE_SCORE).any():  # It never lowers a score below that.
        return None
    return _lowering(inputs, so_far, quoting_terms(so_far.log_odds, inputs.scorer, inputs.sums))


def _ordinary(inputs: Inputs, so_far: "Scores") -> Term | None:
    log_odds, amounts = so_far.log_odds, np.zeros(len(inputs.vectors))
    if not len(places := np.flatnonzero(log_odds > 0)):  # It never lowers a score to 0 or below.
        return None
    in_site = inputs.site.spam_labels[places] if inputs.site else 0
    spam = np.maximum(inputs.class_sizes[SPAM], in_site)
    amounts[places] = ordinary_terms(log_odds[places], inputs.comparison(places), spam)
    return _lowering(inputs, so_far, amounts)


def _attached(inputs: Inputs, so_far: "Scores") -> Term | None:
    if not len(places := with_attached(inputs.vectors)):
        return None
    vectors, masks = zip(*(without_attached(inputs.vectors[at]) for at in places), strict=True)
    bodies, ordinary = Batch.of(vectors), inputs.ordinary(places)[np.concatenate(masks)]
    body = score(Inputs.without_store(inputs.settings, inputs.scorer, bodies, ordinary)).log_odds
    own_words = bodies.layouts[:, 0]
    amounts = np.zeros(len(inputs.vectors))
    amounts[places] = attachment_terms(so_far.without(SITE).log_odds[places], body, own_words)
    return Term(amounts)


def _lowering(inputs: Inputs, so_far: "Scores", amounts: Floats) -> Term | None:
    """Return a term that lowers some scores, but makes none of them ham, whatever the cut-off."""
    if not amounts.any():
        return None
    amounts = np.where(inputs.padding.padded, 0.0, amounts)  # padding looks good by design
    was_not_ham = sigmoid(so_far.log_odds) > inputs.settings.ham_cutoff
    return Term(amounts, never_ham=was_not_ham & (amounts < 0), note=NOT_BY_LABELS)


def _sender(inputs: Inputs, so_far: "Scores") -> Term | None:
    senders = {place: one for place, one in enumerate(inputs.senders) if one is not STRANGER}
    return _of_some(so_far, senders, SenderTerms(inputs.settings).term) if senders else None


def _resemblance(inputs: Inputs, so_far: "Scores") -> Term | None:
    if inputs.settings.engine != Engine.ADAPTIVE:
        return None
    some = {
        place: one
        for place, one in enumerate(inputs.resemblances)
        # What speaks for a sender must not lift a block.
        if one is not NO_RESEMBLANCE and (one.impersonation or not inputs.senders[place].rule)
    }
    return _of_some(so_far, some, SenderTerms(inputs.settings).for_resemblance) if some else None


def _of_some(
    so_far: "Scores", some: Mapping[int, T], work_out: Callable[[T, float, str], SenderTerm | None]
) -> Term:
    """Return a term that is worked out for some messages, each from its score and its verdict."""
    amounts, names, verdicts, notes = np.zeros(len(so_far.inputs.vectors)), {}, {}, {}
    before = so_far.verdicts()
    for place, one in some.items():
        verdict, log_odds = before[place]
        if term := work_out(one, log_odds, verdict):
            amounts[place], names[place] = term.evidence, term.name
            if term.verdict:
                verdicts[place] = term.verdict.value
            if term.note:
                notes[place] = term.note
    return Term(amounts, names=names, verdicts=verdicts, notes=notes)


@dataclass
class Scores:
    """Some messages' scores, with their terms by name."""

    inputs: Inputs
    terms: dict[str, Term] = field(default_factory=dict)
    log_odds: Floats = field(init=False)  # each message's score: the sum of the terms

    def __post_init__(self) -> None:
        amounts = (term.amounts for term in self.terms.values())
        self.log_odds = sum(amounts, np.zeros(len(self.inputs.vectors)))

    def add(self, name: str, work_out: Callable[[Inputs, "Scores"], Term | None]) -> None:
        """Add a term, if it applies."""
        if term := work_out(self.inputs, self):
            self.terms[name], self.log_odds = term, self.log_odds + term.amounts

    def without(self, *names: str) -> "Scores":
        """Return the scores that the other terms make."""
        return Scores(self.inputs, {key: self.terms[key] for key in self.terms if key not in names})

    def verdicts(self) -> list[tuple[str, float]]:
        """Return each message's verdict and score, which is all that the store keeps."""
        informed = reduce(or_, [term.informed for term in self.terms.values()])
        never_ham = reduce(or_, [term.never_ham for term in self.terms.values()])
        log_odds = self.log_odds
        verdicts = decide(log_odds, self.inputs.settings, *map(np.asarray, (informed, never_ham)))
        for term in self.terms.values():
            for place, verdict in term.verdicts.items():
                verdicts[place] = verdict
        return list(zip(verdicts, log_odds.tolist(), strict=True))

    def results(self) -> list[Result]:
        """Return each message's verdict, probability, score and note."""
        results, probabilities = [], sigmoid(self.log_odds).tolist()
        for place, (verdict, log_odds) in enumerate(self.verdicts()):
            note = self._note(place, probabilities[place]) if verdict == Verdict.UNSURE else None
            found = self.inputs.resemblances[place].impersonation
            result = Result(verdict, probabilities[place], log_odds, note, impersonation=found)
            results.append(result)
        return results

    def named_terms(self, place: int) -> dict[str, float]:
        """Return the terms of one message's score, other than the prior and the tokens."""
        return {
            term.names.get(place, name): term.amounts.item(place) + 0.0  # which turns −0.0 into 0.0
            for name, term in self.terms.items()
            if name not in (PRIOR, EVIDENCE) and (term.amounts[place] or place in term.names)
        }

    def token_evidence(self, place: int) -> Floats:
        """Return the evidence of each of one message's tokens."""
        return self.inputs.scorer.token_evidence(self.inputs.vectors[place]) + 0.0

    def _note(self, place: int, probability: float) -> str | None:
        """Return why a message is unsure, if its score does not say."""
        for term in reversed(self.terms.values()):
            if place in term.notes:
                return term.notes[place]
        if probability <= self.inputs.settings.ham_cutoff:
            for term in self.terms.values():
                if term.note and np.broadcast_to(term.never_ham, len(term.amounts))[place]:
                    return term.note
        # With a site model, a note would tell whether colleagues' mail holds the message's words.
        if SITE in self.terms or np.asarray(self.terms[EVIDENCE].informed)[place]:
            return None
        sizes = self.inputs.class_sizes
        return labels_needed(sizes[SPAM], sizes[HAM]) or NOTHING_KNOWN
