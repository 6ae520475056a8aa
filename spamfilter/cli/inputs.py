"""The PATH and CORPUS arguments that several commands share."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import nullcontext
from functools import wraps
from itertools import chain, islice
from pathlib import Path
from typing import Any

import click

from spamfilter.cli import FLAGS
from spamfilter.cli.output import warn
from spamfilter.errors import SpamFilterError, worded
from spamfilter.formatting import counted
from spamfilter.importers import Mail, TableOptions, read_corpus, read_path
from spamfilter.importers.tally import Tally
from spamfilter.importers.walk import standard_input
from spamfilter.terms import Label

paths_argument = click.argument("paths", metavar="PATH...", nargs=-1, required=True)

TABLE_OPTIONS = {
    "text_column": ("COLUMN", "In a table, the text column's name or number."),
    "label_column": ("COLUMN", "In a table, the label column's name or number."),
    "sheet": ("NAME", "In a workbook, the sheet to read."),
    "spam_value": ("VALUE", "In a table, the label that means spam."),
    "encoding": ("NAME", "A table's character encoding, such as cp1250."),
}


class Inputs:
    """A command's reader of mail, which names on standard error whatever it skips."""

    def __init__(self, table: TableOptions, attached: bool) -> None:
        self.table = table
        self.tally = Tally(
            lambda skip: warn(f"Skipped {skip.source}: {worded(skip.reason, FLAGS)}"), attached
        )

    def paths(self, paths: Iterable[str]) -> Iterator[Mail]:
        """Return the mail in the paths, unlabelled."""
        return self.tally.mails(chain.from_iterable(read_path(path, self.table) for path in paths))

    def labelled(self, spam: Sequence[str], ham: Sequence[str]) -> Iterator[Mail]:
        """Yield the mail with its labels. Ham is last, so a message given as both ends as ham."""
        for path in spam:
            yield from self.tally.mails(read_path(path, self.table, without=ham), Label.SPAM)
        for path in ham:
            yield from self.tally.mails(read_path(path, self.table, without=spam), Label.HAM)

    def corpora(self, paths: Iterable[str]) -> Iterator[Mail]:
        """Return the corpora's mail. An ambiguous corpus raises now, before any is learned."""
        readers = [iter(read_corpus(path, self.table)) for path in paths]
        opened = [chain(list(islice(reader, 1)), reader) for reader in readers]
        return self.tally.mails(chain.from_iterable(opened))

    def require_some(self) -> None:
        """Fail if no message was read."""
        if not self.tally.read:
            raise SpamFilterError(
                "No message could be read. Give a message, mailbox, folder or archive."
            )

    def summary(self, *clauses: str) -> str:
        """Return the line that ends the command, from the clauses that are not empty."""
        more = (
            f"{self.tally.left_out:,} left out" if self.tally.left_out else "",
            f"{counted(self.tally.skipped, 'input')} skipped" if self.tally.skipped else "",
        )
        return "; ".join(filter(None, (*clauses, *more))) + "."


def with_inputs(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options for reading mail to a command, and pass it `inputs` in their place."""

    @wraps(command)
    def run(**arguments: Any) -> None:
        table = TableOptions(**{name: arguments.pop(name) for name in TABLE_OPTIONS})
        command(inputs=Inputs(table, arguments.pop("attached")), **arguments)

    decorated: Callable[..., None] = run
    for name, (metavar, text) in reversed(TABLE_OPTIONS.items()):
        flag = "--" + name.replace("_", "-")
        decorated = click.option(flag, metavar=metavar, help=text)(decorated)
    text = "Read the messages attached to each message, in its place."
    return click.option("--attached", is_flag=True, help=text)(decorated)


def read_start(path: str, length: int) -> bytes:
    """Return at most so many bytes of a file, or of standard input for "-"."""
    try:
        with nullcontext(standard_input()) if path == "-" else Path(path).open("rb") as stream:
            return stream.read(length)
    except OSError as error:
        raise SpamFilterError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
