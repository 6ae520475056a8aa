"""The raw statistics behind every text engine. They are integers, so unlearning is exact."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from spamfilter.bayes.core import Ints, Numbers

# Token counts have shape (tokens, 2, classes). These name the last two axes.
OCCURRENCES, MESSAGES = 0, 1
HAM, SPAM = 0, 1


class Vector(NamedTuple):
    """One message: its distinct token ids, and how often each occurs."""

    ids: Ints
    counts: Ints


def known(counts: Numbers) -> Numbers:
    """Return a mask of the tokens that have been learned in any class."""
    seen = counts[:, MESSAGES, 0] > 0
    for number in range(1, counts.shape[2]):  # much faster than any() along so short an axis
        seen |= counts[:, MESSAGES, number] > 0
    return seen


@dataclass
class Totals:
    """The sums over a vocabulary that let a message be scored from its own tokens' counts alone."""

    messages: Numbers  # (classes,)
    sums: Numbers  # (2, classes): the token counts, summed over all tokens
    tokens: int  # K, the number of known tokens
    # (classes, any): [c, n] tokens are in exactly n > 0 messages of class c
    document_frequency_histogram: Ints

    @classmethod
    def of(cls, counts: Numbers, messages: Numbers) -> Self:
        """Return the totals of a whole vocabulary, given the number of messages in each class."""
        width = int(counts[:, MESSAGES].max(initial=0)) + 1
        histogram = np.stack(
            [np.bincount(seen.astype(np.intp), minlength=width) for seen in counts[:, MESSAGES].T]
        )
        histogram[:, 0] = 0
        return cls(messages, counts.sum(axis=0), int(known(counts).sum()), histogram)

    def record(self, before: Numbers, after: Numbers, label: int, messages: int) -> None:
        """Add `messages` to a class, whose tokens' counts went from `before` to `after`."""
        self.messages[label] += messages
        for kind in (OCCURRENCES, MESSAGES):
            self.sums[kind, label] += (after[:, kind, label] - before[:, kind, label]).sum()
        self.tokens += int(np.count_nonzero(known(after)) - np.count_nonzero(known(before)))
        histogram = self.document_frequency_histogram
        if self.messages[label] >= histogram.shape[1]:
            histogram = np.pad(histogram, ((0, 0), (0, int(self.messages[label]))))
            self.document_frequency_histogram = histogram
        np.subtract.at(histogram[label], before[:, MESSAGES, label], 1)
        np.add.at(histogram[label], after[:, MESSAGES, label], 1)
        histogram[label, 0] = 0
