"""Work on consecutive runs of one long array, all at once. No run's result depends on another."""

import numpy as np

from spamfilter.bayes.core import Floats, Ints, Numbers


def run_sums(values: Numbers, sizes: Ints) -> Floats:
    """Sum `values` along their first axis, in consecutive runs of the given sizes."""
    sums = np.zeros((len(sizes), *values.shape[1:]))
    filled = sizes > 0  # reduceat cannot sum an empty run
    sums[filled] = np.add.reduceat(values, (sizes.cumsum() - sizes)[filled])
    return sums


def max_subarrays(values: Ints, sizes: Ints) -> tuple[Ints, Ints]:
    """Return where in each run the subarray with the largest sum starts and ends.

    It ends where the running total stands highest above its lowest point so far, and starts at
    that point. A run with no positive value gives 0 and 0.
    """
    starts, ends = np.zeros((2, len(sizes)), np.intp)
    filled = sizes > 0
    if not filled.any():
        return starts, ends
    sizes = sizes[filled]
    firsts = sizes.cumsum() - sizes
    # Each run's totals are set below all before it, so that its lowest point is its own.
    steps = values.astype(np.int64)
    steps[firsts[1:]] -= np.add.reduceat(np.abs(steps), firsts)[:-1]
    after = steps.cumsum()
    before = after - values
    lowest = np.minimum.accumulate(before)
    heights = after - lowest
    best = np.maximum.reduceat(heights, firsts)
    peaks, lows = np.flatnonzero(heights == best.repeat(sizes)), np.flatnonzero(before == lowest)
    last = peaks[peaks.searchsorted(firsts)]
    first = lows[lows.searchsorted(last, "right") - 1]
    starts[filled] = np.where(best > 0, first - firsts, 0)
    ends[filled] = np.where(best > 0, last + 1 - firsts, 0)
    return starts, ends


def sorted_pairs(first: Ints, second: Ints) -> tuple[Ints, Ints]:
    """Return pairs of 31-bit numbers in order, so that equal `first` values form runs.

    Each pair is sorted as one 64-bit number, which is many times as fast as an argsort.
    """
    packed = np.sort(first.astype(np.int64) << 32 | second.astype(np.uint32))
    return packed >> 32, packed & 0xFFFFFFFF
