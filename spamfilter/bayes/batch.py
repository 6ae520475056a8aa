"""Many messages' vectors, end to end, so that they are scored by a few operations on arrays."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise, starmap
from typing import Self

import numpy as np

from spamfilter.bayes.core import Ints, Numbers
from spamfilter.bayes.counts import Layout, Vector

PAGE = 100  # messages that are worked on at once, so that the arrays stay in the processor's cache


@dataclass(frozen=True)
class Batch:
    """Some messages' vectors, laid out like the rows of a compressed sparse matrix."""

    ids: Ints
    counts: Ints  # It may be empty if the engine does not count repeats.
    bounds: Ints  # (messages + 1,): where each message's tokens start, and where the last end
    layouts: Ints  # (messages, 5): each message's Layout

    @classmethod
    def of(cls, vectors: Sequence[Vector]) -> Self:
        """Return the batch of one or more vectors."""
        ids, counts, layouts = zip(*vectors, strict=True)
        bounds = list(accumulate(map(len, ids), initial=0))
        return cls(np.concatenate(ids), np.concatenate(counts), np.array(bounds), np.array(layouts))

    def __len__(self) -> int:
        return len(self.layouts)

    def __getitem__(self, place: int) -> Vector:
        layout, span = Layout(*self.layouts[place].tolist()), slice(*self.bounds[place : place + 2])
        return Vector(self.ids[span], self.counts[span], layout)

    def __iter__(self) -> Iterator[Vector]:
        layouts = starmap(Layout, self.layouts.tolist())
        return map(Vector, self.split(self.ids), self.split(self.counts), layouts)

    @property
    def sizes(self) -> Ints:
        """The number of tokens in each message."""
        return self.bounds[1:] - self.bounds[:-1]

    def part_sizes(self) -> Ints:
        """Return the number of tokens in each part of each message, shape (messages, 4)."""
        sizes = self.layouts[:, :4].astype(np.intp)
        sizes[:, 3] = self.sizes - sizes[:, :3].sum(axis=1)  # The structure has those left over.
        return sizes

    def with_ids(self, ids: Ints) -> "Batch":
        """Return the same messages with their tokens numbered otherwise."""
        return Batch(ids, self.counts, self.bounds, self.layouts)

    def with_own_rows(self) -> "Batch":
        """Return the same messages, for a table that has a row for each of `ids` in turn."""
        return self.with_ids(np.arange(len(self.ids)))

    def select(self, values: Numbers, places: Ints) -> Numbers:
        """Return these messages' values, from an array that has one for each of `ids`."""
        return _joined(values, self.bounds[places], self.bounds[places + 1])

    def split(self, values: Numbers) -> list[Numbers]:
        """Return each message's values, from an array that has one for each of `ids`."""
        return [values[start:stop] for start, stop in pairwise(self.bounds.tolist())]

    def own_words(self) -> Ints:
        """Return the ids of each sender's own words, end to end."""
        return _joined(self.ids, self.bounds[:-1], self.bounds[:-1] + self.layouts[:, 0])

    def pages(self) -> Iterable["Batch"]:
        """Return it in batches of at most PAGE messages."""
        return [self] if len(self) <= PAGE else map(self._page, range(0, len(self), PAGE))

    def _page(self, first: int) -> "Batch":
        bounds, layouts = self.bounds[first : first + PAGE + 1], self.layouts[first : first + PAGE]
        span = slice(bounds[0], bounds[-1])
        return Batch(self.ids[span], self.counts[span], bounds - bounds[0], layouts)


def _joined(values: Numbers, starts: Ints, stops: Ints) -> Numbers:
    spans = zip(starts.tolist(), stops.tolist(), strict=True)
    return np.concatenate([values[start:stop] for start, stop in spans])
