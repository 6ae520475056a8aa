"""Build a model from labelled messages, one at a time, in an order that does not mislead it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from spamfilter.bayes.calibration import calibrate
from spamfilter.bayes.core import Ints, Numbers
from spamfilter.bayes.correction import WARM_UP
from spamfilter.bayes.counts import HAM, SPAM, Vector
from spamfilter.bayes.doubts import PAGE, VectorReader, find_doubtful, held_out_scores
from spamfilter.bayes.model import TextModel
from spamfilter.bayes.ordinary import UNSURE_SCORE

T = TypeVar("T")

MAX_NOT_IN_BULK = 20  # one action on more messages than this makes its labels in bulk
TOKENS_AT_ONCE = 50_000  # Each takes about 80 bytes while it is learned.


class Trained(NamedTuple):
    """A model built from nothing. The keys are the messages' places among the labels."""

    model: TextModel
    learned: dict[int, float]  # each with its raw score just before it was learned
    doubtful: dict[int, float]  # left out, each with the score that the other labels give it
    rescued: set[int]  # good mail, labelled singly, that the other labels take for spam


def interleave(ham: Sequence[T], spam: Sequence[T]) -> list[T]:
    """Merge the two classes so that each is spread evenly, and keeps its own order.

    Learned one after the other, the last class would swamp the correction.
    """
    placed = [
        ((place + 0.5) / len(members), member)
        for members in (ham, spam)
        for place, member in enumerate(members)
    ]
    return [member for _, member in sorted(placed, key=lambda pair: pair[0])]


def train(
    read: VectorReader,
    labels: Ints,
    in_bulk: Numbers,
    tokens: int,
    alpha: float,
    on_page: Callable[[int], None] = lambda done: None,
    lone: Sequence[bool] = (),
) -> Trained:
    """Find the doubtful labels, replay the others, and count the doubtful as left out.

    Each class is replayed in its own order, the two interleaved.
    Vectors are read a page at a time. `on_page` is told how many messages have been replayed.
    A `lone` label was inferred from keeping a message, and its sender has no other good one.
    """
    is_lone = np.array(lone, bool) if lone else np.zeros(len(labels), bool)
    doubtful = find_doubtful(read, labels, in_bulk, is_lone, tokens, alpha)
    members = (np.flatnonzero(labels == label).tolist() for label in (HAM, SPAM))
    trusted = interleave(*([at for at in places if at not in doubtful] for places in members))

    def examples(places: list[int], already: int) -> Iterator[tuple[Vector, int]]:
        for start in range(0, len(places), PAGE):
            page = places[start : start + PAGE]
            yield from zip(read(page), labels[page].tolist(), strict=True)
            on_page(already + start + len(page))

    model, scores = replay(examples(trusted, 0), tokens, alpha)
    learned = dict(zip(trusted, scores, strict=True))
    counted = np.isin(np.arange(len(labels)), trusted)
    rescued = set()
    if (single := counted & (labels == HAM) & ~in_bulk).any():
        # One that was learned early met little of the spam, so it is scored again.
        in_the_end = held_out_scores(read, labels, model.counts, counted, single, alpha)
        places = np.flatnonzero(single).tolist()
        rescued = {at for at in places if is_rescue(HAM, max(learned[at], in_the_end[at]))}
    for vector, label in examples(list(doubtful), len(trusted)):
        model.count(vector, label, left_out=True)
    return Trained(model, learned, doubtful, rescued)


def is_rescue(label: int, score: float) -> bool:
    """Return whether a good label goes against a raw score that would have junked its message."""
    return label == HAM and score > UNSURE_SCORE


def replay(
    examples: Iterable[tuple[Vector, int]], tokens: int, alpha: float
) -> tuple[TextModel, list[float]]:
    """Learn (vector, label) pairs whose ids are below `tokens`, then calibrate."""
    model = TextModel.empty(tokens)
    scores, labels = [], []
    for page in _pages(examples):
        scores += [before for _, before in model.learn_all(page, alpha)]
        labels += [label for _, label in page]
    # What a nearly empty model got wrong says little about the finished one.
    model.calibration = calibrate(np.array(scores[WARM_UP:]), np.array(labels[WARM_UP:]))
    return model, scores


def _pages(examples: Iterable[tuple[Vector, int]]) -> Iterator[list[tuple[Vector, int]]]:
    """Yield the examples in lists, each of which ends once it has TOKENS_AT_ONCE tokens."""
    page, tokens = [], 0
    for vector, label in examples:
        page.append((vector, label))
        if (tokens := tokens + len(vector.ids)) >= TOKENS_AT_ONCE:
            yield page
            page, tokens = [], 0
    if page:
        yield page
