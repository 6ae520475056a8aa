"""Where the public corpora are. The benchmarks use this too."""

import os
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]


def data_folder() -> Path:
    """Return the folder of the public corpora, for the tests and the benchmarks."""
    if named := os.environ.get("SPAMFILTER_BENCH_DATA"):
        return Path(named).expanduser().resolve()
    shared = CHECKOUT.parent / "shared" / "data"
    return shared if shared.is_dir() else CHECKOUT / "build" / "data"
