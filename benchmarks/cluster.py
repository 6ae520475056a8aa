"""`reclassify` on PostgreSQL: in one process, and on a Dask cluster of two local workers.

python -m benchmarks.cluster [--sizes N ...] [--runs N]

The store has learned spamassassin, and grows by copies of its rows. A label precedes each run.
"""

import argparse
import statistics
import tempfile
from functools import partial
from itertools import count
from pathlib import Path

from benchmarks.common import SPAMFILTER, corpus, measure, print_table
from benchmarks.copies import grow
from benchmarks.servers import dask_cluster, postgresql

WORKERS = 2


def main(sizes, runs):
    rows, numbers = [], count()
    with (
        tempfile.TemporaryDirectory() as home,
        postgresql() as server,
        dask_cluster(WORKERS) as address,
    ):
        url = f"{server}/postgres"
        run = partial(measure, home=Path(home), SPAMFILTER_DATABASE=url)

        def after_a_label(*options):
            run(
                [SPAMFILTER, "train", "--ham", "-"], given=b"Subject: %d\n\nHello\n" % next(numbers)
            )
            return run([SPAMFILTER, "reclassify", *options]).seconds

        run([SPAMFILTER, "train", corpus("spamassassin")])
        after_a_label("--scheduler", address)  # so that the workers have imported spamfilter
        for size in sorted(sizes):
            grow(url, size)
            turns = [(after_a_label(), after_a_label("--scheduler", address)) for _ in range(runs)]
            alone, spread = map(statistics.median, zip(*turns, strict=True))
            rows.append((f"{size:,}", f"{alone:.1f}", f"{spread:.1f}", f"{spread / alone:.2f}"))
    heading = "Messages", "One process, s", f"{WORKERS} Dask workers, s", "Ratio"
    print_table(f"reclassify on PostgreSQL, median of {runs}", heading, rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--sizes", type=int, nargs="+", default=[10_000, 100_000, 1_000_000])
    parser.add_argument("--runs", type=int, default=3)
    main(**vars(parser.parse_args()))
