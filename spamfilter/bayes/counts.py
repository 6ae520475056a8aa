"""The raw statistics behind every text engine. They are integers, so unlearning is exact."""

from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np

from spamfilter.bayes.core import Ints, Numbers

# Token counts have shape (tokens, 3, classes). These name the last two axes.
# LEFT_OUT counts those of the MESSAGES whose labels the adaptive engine leaves out.
OCCURRENCES, MESSAGES, LEFT_OUT = 0, 1, 2
HAM, SPAM = 0, 1


class Layout(NamedTuple):
    """How many of a vector's tokens come from each part of its message, in order.

    Any others describe its structure: which header fields and MIME parts it has. So a vector that
    was stored without a layout has no words of its sender's, and nearly always a strange structure.
    """

    own_words: int = 0  # of the body, in order of first appearance, without those only quoted
    other_body: int = 0  # quoted words, pairs, shapes and links
    header: int = 0  # the subject, addresses, relays, attachments and disguises
    # The tokens that only the attachments' text holds end the first part, and begin the second.
    attached_start: int = 0
    attached_stop: int = 0


class Vector(NamedTuple):
    """One message: its distinct token ids, and how often each occurs."""

    ids: Ints
    counts: Ints
    layout: tuple[int, int, int, int, int] = Layout()

    def with_ids(self, ids: Ints) -> "Vector":
        """Return the same message with its tokens numbered otherwise."""
        return Vector(ids, self.counts, self.layout)


def no_counts(tokens: int) -> Ints:
    """Return the counts, in two classes, of tokens that no message holds."""
    return np.zeros((tokens, 3, 2), np.int32)


def known(counts: Numbers) -> Numbers:
    """Return a mask of the tokens that have been learned in any class."""
    seen = counts[:, MESSAGES, 0] > 0
    for number in range(1, counts.shape[2]):  # much faster than any() along so short an axis
        seen |= counts[:, MESSAGES, number] > 0
    return seen


def _only_left_out(counts: Numbers) -> int:
    """Return how many tokens are held by messages that are left out, and by no others."""
    ham, spam = (counts[:, MESSAGES] - counts[:, LEFT_OUT]).T
    return int(np.count_nonzero(known(counts)) - np.count_nonzero(ham + spam))


@dataclass
class Totals:
    """The sums over a vocabulary that let a message be scored from its own tokens' counts alone."""

    messages: Numbers  # (classes,)
    sums: Numbers  # (3, classes): the token counts, summed over all tokens
    tokens: int  # K, the number of known tokens
    # (classes, any): [c, n] tokens are in exactly n > 0 messages of class c
    document_frequency_histogram: Ints
    left_out: Numbers = field(default_factory=lambda: np.zeros(2, np.int64))  # of the `messages`
    left_out_tokens: int = 0  # those of the `tokens` that only such messages hold

    @classmethod
    def of(cls, counts: Numbers, messages: Numbers) -> Self:
        """Return the totals of a whole vocabulary, given its class sizes, with nothing left out."""
        width = int(counts[:, MESSAGES].max(initial=0)) + 1
        histogram = np.stack(
            [np.bincount(seen.astype(np.intp), minlength=width) for seen in counts[:, MESSAGES].T]
        )
        histogram[:, 0] = 0
        return cls(messages, counts.sum(axis=0), int(known(counts).sum()), histogram)

    def record(
        self, before: Numbers, after: Numbers, label: int, messages: int, left_out: bool
    ) -> None:
        """Add `messages` to a class, whose tokens' counts went from `before` to `after`."""
        self.messages[label] += messages
        if left_out or self.left_out.any():
            self.left_out_tokens += _only_left_out(after) - _only_left_out(before)
        if left_out:
            self.left_out[label] += messages
        for kind in (OCCURRENCES, MESSAGES, LEFT_OUT) if left_out else (OCCURRENCES, MESSAGES):
            self.sums[kind, label] += (after[:, kind, label] - before[:, kind, label]).sum()
        self.tokens += int(np.count_nonzero(known(after)) - np.count_nonzero(known(before)))
        histogram = self.document_frequency_histogram
        if self.messages[label] >= histogram.shape[1]:
            histogram = np.pad(histogram, ((0, 0), (0, int(self.messages[label]))))
            self.document_frequency_histogram = histogram
        np.subtract.at(histogram[label], before[:, MESSAGES, label], 1)
        np.add.at(histogram[label], after[:, MESSAGES, label], 1)
        histogram[label, 0] = 0
