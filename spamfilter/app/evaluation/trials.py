"""Ways to score every message with a model that has not learned it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from spamfilter.app.accounts.settings import Settings
from spamfilter.app.evaluation.examples import Example, Examples
from spamfilter.app.learning.retrain import replay_order, train_on
from spamfilter.app.parallel import batched
from spamfilter.app.progress import Progress, silent
from spamfilter.app.scoring.score import Inputs, score
from spamfilter.app.scoring.verdicts import CLASSES
from spamfilter.bayes.batch import Batch
from spamfilter.bayes.counts import Vector
from spamfilter.bayes.model import TextModel
from spamfilter.bayes.scoring import Scorer
from spamfilter.terms import Engine

RETRAIN_EVERY = 500
# On large corpora a retrain waits for this much growth, which keeps the whole run linear.
MIN_GROWTH = 0.05


@dataclass
class Trial:
    """Scores and verdicts by engine, each list in the order of `mail`."""

    settings: Settings
    engines: Sequence[str] = tuple(Engine)
    mail: list[Example] = field(default_factory=list)
    scores: dict[str, list[float]] = field(default_factory=dict)
    verdicts: dict[str, list[str]] = field(default_factory=dict)

    def score(self, model: TextModel, mail: Sequence[Example]) -> None:
        """Classify the mail with each engine, and add it to the trial."""
        # Only the rows of this mail's tokens are scored, so each vector points into those.
        by_id = Batch.of([example.vector for example in mail])
        rows, vectors = model.rows(by_id.ids), by_id.with_own_rows()
        ordinary = np.concatenate([example.ordinary for example in mail])
        for name in self.engines:
            settings = self.settings.with_engine(name)
            scorer = Scorer.of(model.engine(name, settings.alpha), *rows)
            scores = score(Inputs.without_store(settings, scorer, vectors, ordinary))
            for verdict, log_odds in scores.verdicts():
                self.verdicts.setdefault(name, []).append(verdict)
                self.scores.setdefault(name, []).append(log_odds)
        self.mail += mail


def retrained(mail: Iterable[Example], tokens: int, settings: Settings) -> TextModel:
    """Return the model that a store holding this mail has after a retrain."""
    order = replay_order(distinct(mail))

    def read(places: list[int]) -> list[Vector]:
        return [order[place].vector for place in places]

    return train_on(order, read, tokens, settings.alpha_adaptive).model


def distinct(mail: Iterable[Example]) -> list[Example]:
    """Return the first copy of each message."""
    first: dict[str, Example] = {}
    for example in mail:
        first.setdefault(example.identity, example)
    return list(first.values())


def online(
    examples: Examples,
    settings: Settings,
    engines: Sequence[str] = tuple(Engine),
    progress: Progress = silent,
) -> Trial:
    """Classify, then learn, as a store would that began empty. A repeat is not learned again."""
    trial, model = Trial(settings, engines), TextModel.empty(examples.tokens)
    learned: dict[str, Example] = {}
    next_retrain = RETRAIN_EVERY
    for done, example in enumerate(examples.mail):
        if done == next_retrain:
            model = retrained(learned.values(), examples.tokens, settings)
            next_retrain += max(RETRAIN_EVERY, int(done * MIN_GROWTH))
        trial.score(model, [example])
        if example.identity not in learned:
            learned[example.identity] = example
            model.learn(example.vector, CLASSES[example.label], settings.alpha_adaptive)
        progress("Evaluating", done + 1, len(examples.mail))
    return trial


def on_splits(
    splits: Sequence[tuple[Sequence[Example], Sequence[Example]]],
    tokens: int,
    settings: Settings,
    progress: Progress = silent,
) -> Trial:
    """Retrain on each pair's first part, and score its second."""
    trial, total = Trial(settings), sum(len(test) for _, test in splits)
    for training, test in splits:
        model = retrained(training, tokens, settings)
        for page in batched(list(test)):
            trial.score(model, page)
            progress("Evaluating", len(trial.mail), total)
    return trial
