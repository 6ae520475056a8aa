"""The time to parse today's mail beside a baseline, and how many messages' texts differ.

python -m benchmarks.parsing [--rounds 5] [--against VENV]

Each round is a new process that parses every message once, so only what messages share is cached.
"""

import argparse
import json
import statistics
import subprocess
from collections import defaultdict

from benchmarks.common import add_against, corpus, index, print_table, versions

PARSER = """
import json, sys, time, zlib
from pathlib import Path
from spamfilter.mail import parse

for file in sys.stdin.read().splitlines():
    raw, started = Path(file).read_bytes(), time.process_time()
    text = parse(raw).text
    print(json.dumps([time.process_time() - started, zlib.crc32(text.encode())]))
"""


def parsed(programs, files):
    """The seconds and the checksum of the text, for each file."""
    listing = "\n".join(map(str, files))
    command = [programs / "python", "-P", "-c", PARSER]
    output = subprocess.run(command, input=listing, text=True, capture_output=True, check=True)
    return list(map(json.loads, output.stdout.splitlines()))


def main(rounds, against):
    files, ours = [file for _, file in index(corpus("modern"))], versions(against)
    turns = [[parsed(programs, files) for programs in ours.values()] for _ in range(rounds)]
    kinds = defaultdict(list)
    for place, file in enumerate(files):
        kinds[file.parent.name].append(place)
    rows = []
    for kind, places in [*sorted(kinds.items()), ("all", range(len(files)))]:
        means = [
            1000 * statistics.mean(min(run[at][0] for run in runs) for at in places)
            for runs in zip(*turns, strict=True)
        ]
        differ = sum(turns[0][0][at][1] != turns[0][-1][at][1] for at in places)
        figures = (f"{figure:.2f}" for figure in (*means, means[0] / means[-1]))
        rows.append((kind, len(places), *figures, differ))
    heading = "Mail", "Messages", *ours, "Over the last", "Texts that differ"
    print_table(f"Milliseconds to parse a message, the best of {rounds}", heading, rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    add_against(parser)
    main(**vars(parser.parse_args()))
