"""Commands in processes of their own, to be killed or starved of disk."""

import io
import itertools
import multiprocessing
import os
import resource
import signal
import sys
from typing import NamedTuple

import sqlalchemy as sa

from spamfilter.app import parallel
from spamfilter.cli import main

# Forking from a clean, loaded process is far quicker than starting Python each time.
processes = multiprocessing.get_context("forkserver")
processes.set_forkserver_preload(
    ["spamfilter.filter", "spamfilter.cli.labels", "alembic.command", "psycopg", "filelock"]
)


class Ending(NamedTuple):
    status: int
    steps: int = 0  # SQL statements and commits
    output: str = ""


KILLED = Ending(-signal.SIGKILL)


def run(url, *arguments, kill_at=None, largest_file=None):
    ours, theirs = processes.Pipe()
    settings = {"SPAMFILTER_HOME": os.environ["SPAMFILTER_HOME"], "SPAMFILTER_DATABASE": url}
    process = processes.Process(
        target=_child, args=(theirs, settings, list(map(str, arguments)), kill_at, largest_file)
    )
    with ours, theirs:
        process.start()
        process.join()
        return ours.recv() if ours.poll() else Ending(process.exitcode)


def _child(parent, settings, arguments, kill_at, largest_file):
    os.environ.update(settings)
    parallel.BATCH_MESSAGES = 10  # so that a little mail takes many transactions
    steps = itertools.count()

    def step(*_):
        if next(steps) == kill_at:
            os.kill(os.getpid(), signal.SIGKILL)

    for event in ("before_cursor_execute", "commit"):
        sa.event.listen(sa.Engine, event, step)
    if largest_file:
        resource.setrlimit(resource.RLIMIT_FSIZE, (largest_file, largest_file))
    sys.stdout = sys.stderr = io.StringIO()
    try:
        main(arguments)
    except SystemExit as ended:
        parent.send(Ending(ended.code, next(steps), sys.stderr.getvalue()))
