"""A short text scored by the multinomial engine with an account's counts, at α = 0 and α = 1."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from spamfilter.app.accounts.accounts import Account
from spamfilter.app.learning.retrain import replay_order
from spamfilter.app.scoring.classifier import LoadedMessage
from spamfilter.bayes.core import Floats, Ints, posterior
from spamfilter.bayes.counts import HAM, OCCURRENCES, SPAM, known
from spamfilter.bayes.textbook import Multinomial
from spamfilter.errors import SpamFilterError
from spamfilter.mail import from_text
from spamfilter.store import messages
from spamfilter.tokens import field_of

MAX_CHARACTERS = 500
_MESSAGES_SEARCHED = 20
_SUGGESTED_WORDS = 4


class Word(NamedTuple):
    """A word of the text, with its counts."""

    text: str
    repeats: int
    seen: list[int]  # occurrences in each class


class Scoring(NamedTuple):
    """The arithmetic for the text at one value of α."""

    alpha: int
    denominators: list[int]  # (classes,)
    log_prior: Floats  # (classes,)
    log_likelihoods: Floats  # (words, classes)
    log_products: Floats  # (classes,)

    @property
    def spam_probability(self) -> float | None:
        """The probability of spam; None where both classes are vetoed, which leaves 0 ÷ 0."""
        if np.isneginf(self.log_products).all():
            return None
        return float(posterior(self.log_products)[SPAM])


@dataclass(frozen=True)
class Comparison:
    """A text scored with and without smoothing. Classes are in the core's order: ham, spam."""

    words: list[Word]
    never_learned: list[str]  # the filter ignores these, and so does the sum here
    vocabulary: int
    unsmoothed: Scoring
    smoothed: Scoring

    @property
    def vetoes(self) -> dict[str, list[str]]:
        """For each class that is ruled out at α = 0, the words that it has never held."""
        classes = {"spam": SPAM, "ham": HAM}.items()
        unseen = {name: [w.text for w in self.words if not w.seen[n]] for name, n in classes}
        return {name: words for name, words in unseen.items() if words}


def compare(account: Account, text: str) -> Comparison:
    """Score a text with the account's counts, with and without smoothing."""
    if len(text) > MAX_CHARACTERS:
        raise SpamFilterError(f"The text is over {MAX_CHARACTERS} characters. Shorten it.")
    loaded = LoadedMessage(account, from_text(text))
    totals = loaded.model.totals
    if not totals.sums[OCCURRENCES].all():
        raise SpamFilterError(
            "This uses your own word counts, and there are none yet for spam and good mail. "
            "Label some of each in the inbox, or load the sample mailbox there."
        )
    words, counts = _words(loaded)
    learned = known(counts)
    kept = [word for word in words if any(word.seen)]
    repeats = np.array([word.repeats for word in kept])[:, None]

    def scoring(alpha: int) -> Scoring:
        engine = Multinomial(totals, alpha)
        with np.errstate(divide="ignore"):  # the veto is the logarithm of nought
            logs = engine.log_likelihood(counts[learned])
        denominators = (engine.total() + alpha * engine.outcomes()).tolist()
        prior = engine.log_prior()
        return Scoring(alpha, denominators, prior, logs, prior + (repeats * logs).sum(axis=0))

    unknown = [word.text for word in words if not any(word.seen)]
    return Comparison(kept, unknown, totals.tokens, scoring(0), scoring(1))


def suggestion(account: Account) -> str:
    """Return recent spammy words that both classes have held, and one that spam has not."""
    with account.read() as tx:
        recent = replay_order(messages.labelled(tx))[-_MESSAGES_SEARCHED:]
        raws = [messages.raw(tx, message.id) or b"" for message in recent]
    found = {
        word.text: word.seen
        for raw in raws
        for word in _words(LoadedMessage(account, raw))[0]
        if word.text.isalpha() and 3 < len(word.text) < 15
    }
    shared = [text for text, seen in found.items() if all(seen)]
    shared.sort(key=lambda text: found[text][HAM] / found[text][SPAM])
    only_ham = [text for text, seen in found.items() if not seen[SPAM]]
    # A rare one, so that smoothing lets the other words outvote it.
    only_ham.sort(key=lambda text: abs(found[text][HAM] - 3))
    return " ".join(shared[:_SUGGESTED_WORDS] + only_ham[:1])


def _words(loaded: LoadedMessage) -> tuple[list[Word], Ints]:
    """Return the body's single words, and their rows of the model's counts."""
    texts, vector = loaded.tokens.texts, loaded.vectors[0]
    places = [place for place, text in enumerate(texts) if field_of(text) == "body"]
    counts = loaded.model.counts[places]
    words = [
        Word(texts[place], int(vector.counts[place]), seen)
        for place, seen in zip(places, counts[:, OCCURRENCES].tolist(), strict=True)
    ]
    return words, counts
