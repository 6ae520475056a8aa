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
    """Which tokens have been learned in any class."""
    seen = counts[:, MESSAGES, 0] > 0
    for number in range(1, counts.shape[2]):  # much faster than any() along so short an axis
        seen |= counts[:, MESSAGES, number] > 0
    return seen


@dataclass
class Totals:
    """All that a likelihood needs of the tokens that a message does not contain.

    With these, one message is scored without loading the vocabulary.
    """

    messages: Numbers  # (classes,)
    sums: Numbers  # (2, classes): the token counts, summed over all tokens
    tokens: int  # K, the number of known tokens
    # (classes, any): [c, n] tokens are in exactly n > 0 messages of class c
    document_frequency_histogram: Ints

    @classmethod
    def of(cls, counts: Numbers, messages: Numbers) -> Self:
        """Work them out from the counts of a whole vocabulary."""
        width = int(counts[:, MESSAGES].max(initial=0)) + 1
        histogram = np.stack(
            [np.bincount(seen.astype(np.intp), minlength=width) for seen in counts[:, MESSAGES].T]
        )
        histogram[:, 0] = 0
        return cls(messages, counts.sum(axis=0), int(known(counts).sum()), histogram)

    def record(self, before: Numbers, after: Numbers, label: int, messages: int) -> None:
        """Follow some messages' distinct tokens from their counts `before` to those `after`."""
        self.messages[label] += messages
        for kind in (OCCURRENCES, MESSAGES):
            self.sums[kind, label] += (after[:, kind, label] - before[:, kind, label]).sum()
        self.tokens += int(np.count_nonzero(known(after)) - np.count_nonzero(known(before)))
        if self.messages[label] >= self.document_frequency_histogram.shape[1]:
            self.document_frequency_histogram = np.pad(
                self.document_frequency_histogram, ((0, 0), (0, int(self.messages[label])))
            )
        np.subtract.at(self.document_frequency_histogram[label], before[:, MESSAGES, label], 1)
        np.add.at(self.document_frequency_histogram[label], after[:, MESSAGES, label], 1)
        self.document_frequency_histogram[label, 0] = 0
