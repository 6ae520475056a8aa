"""Work on consecutive runs of one long array, all at once. No run's result depends on another."""

import numpy as np

from spamfilter.bayes.core import Floats, Ints, Numbers


def run_sums(values: Numbers, sizes: Ints) -> Floats:
    """Sum `values` in consecutive runs of the given sizes."""
    sums = np.zeros(len(sizes))
    filled = sizes > 0  # reduceat cannot sum an empty run
    sums[filled] = np.add.reduceat(values, (sizes.cumsum() - sizes)[filled])
    return sums
