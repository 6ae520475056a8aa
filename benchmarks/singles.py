"""Time single messages in a running process. It uses only the public API, so any version runs it.

    python singles.py HOME < lines of "label file"

It prints the seconds that each message takes to classify, and then to learn.
"""

import sys
import time
from pathlib import Path

from spamfilter import SpamFilter

with SpamFilter.open(f"sqlite:///{sys.argv[1]}/spamfilter.db") as spam_filter:
    for line in sys.stdin:
        label, file = line.rstrip("\n").split(maxsplit=1)
        raw, started = Path(file).read_bytes(), time.perf_counter()
        spam_filter.classify(raw)
        classified = time.perf_counter()
        spam_filter.learn(raw, label)
        print(classified - started, time.perf_counter() - classified, flush=True)
