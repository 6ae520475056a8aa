"""Results go to standard output; progress and warnings to standard error."""

import json
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import click

from spamfilter.app.progress import Progress, silent
from spamfilter.errors import SpamFilterError

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object a line.")


def printable(text: str) -> str:
    """Spell out control characters, so that mail and file names cannot steer the terminal."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def say(text: str) -> None:
    """Print a line of results."""
    _write(printable(text))


def warn(text: str) -> None:
    """Print a line to standard error."""
    print(printable(text), file=sys.stderr)


def say_json(fields: Mapping[str, Any]) -> None:
    """Print one JSON object on a line."""
    _write(json.dumps(fields))


def say_table(rows: Sequence[Sequence[str]], align: str) -> None:
    """Print rows in columns. `align` has a < or > for each column."""
    from rich.cells import cell_len  # on a terminal, a Chinese character is two cells wide

    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        padded = (
            f"{cell:{side}{width + len(cell) - cell_len(cell)}}"
            for cell, side, width in zip(row, align, widths, strict=True)
        )
        say("  ".join(padded).rstrip())


@contextmanager
def progress_bar(*, wanted: bool = True) -> Iterator[Progress]:
    """Yield a callback that draws a bar, on a terminal only, until the work ends."""
    if not (wanted and sys.stderr.isatty()):
        yield silent
        return
    from rich import progress
    from rich.console import Console

    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
    )
    console = Console(stderr=True, soft_wrap=True)
    with progress.Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
        stages = {"": bar.add_task("Working", total=None)}

        def show(stage: str, done: int, total: int | None) -> None:
            if stage not in stages:
                bar.remove_task(stages.popitem()[1])
                stages[stage] = bar.add_task(printable(stage), total=total)
            bar.update(stages[stage], completed=done, total=total)

        yield show


def _write(line: str) -> None:
    """Write and flush a line, so that a failure shows here and not as Python exits."""
    if sys.stdout is None:
        raise SpamFilterError("Standard output is closed. Send it to a file or to /dev/null.")
    encoding = sys.stdout.encoding or "utf-8"
    try:
        sys.stdout.write(line.encode(encoding, "backslashreplace").decode(encoding) + "\n")
        sys.stdout.flush()
    except BrokenPipeError:
        raise  # The reader has gone, as after `| head`, and click ends the command quietly.
    except OSError as error:
        with suppress(OSError):
            sys.stdout.close()  # Otherwise Python's last flush would fail again.
        raise SpamFilterError(
            f"The output cannot be written ({error.strerror}). Free space, or send it elsewhere."
        ) from error
