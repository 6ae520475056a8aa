"""The command line. A command's module is imported only when it runs, so that starts are quick."""

import gc
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from typing import Any

import click

from spamfilter.cli.commands import COMMANDS, TASKS
from spamfilter.cli.output import printable
from spamfilter.errors import UNREADABLE, Option, SpamFilterError, worded

FLAGS = {
    Option.TEXT_COLUMN: "--text-column",
    Option.LABEL_COLUMN: "--label-column",
    Option.SPAM_VALUE: "--spam-value",
    Option.ENCODING: "--encoding",
    Option.SHEET: "--sheet",
    Option.HEADER: "--header",
    Option.DECIMAL_MARK: "on the command line, --decimal point or --decimal comma",
    Option.ATTACHED: "--attached",
    Option.LABEL: "with --spam or --ham",
    Option.LABEL_FOR_PATH: "with --spam PATH or --ham PATH",
}


@contextmanager
def quick_imports() -> Iterator[None]:
    """Make imports a third faster, with one BLAS thread and no garbage collection."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # NumPy's idle threads spin as they start
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()  # what imports make is never garbage, so no collection need look at it
        gc.set_threshold(10_000)  # Work on much mail makes many objects, and next to no cycles.
        gc.enable()


class Commands(click.Group):
    """The group of all commands, each loaded when it is needed."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        """Return the commands' names."""
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        """Import and return the command of that name."""
        if cmd_name not in COMMANDS:
            return None
        module, attribute = COMMANDS[cmd_name].split(":")
        with quick_imports():
            command: click.Command = getattr(import_module(f"{__name__}.{module}"), attribute)
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """List the commands by task, without importing them."""
        width = max(map(len, COMMANDS))
        for heading, commands, advice in TASKS:
            with formatter.section(heading):
                rows = [(name.ljust(width), line) for name, (_, line) in commands.items()]
                formatter.write_dl(rows)
                if advice:
                    formatter.write_paragraph()
                    formatter.write_text(advice)

    def invoke(self, ctx: click.Context) -> Any:
        """Run the command, and show a SpamFilterError as a plain message."""
        try:
            return super().invoke(ctx)
        except SpamFilterError as error:
            raise _refusal(worded(error.wording, FLAGS).split("\n")) from error
        except UNREADABLE as fault:
            if faults := _damage():
                raise _refusal(faults) from fault
            raise


def _refusal(lines: list[str]) -> click.ClickException:
    return click.ClickException("\n".join(map(printable, lines)))


def _damage() -> list[str]:
    """Return the store's faults, as a damaged value can trip any code that reads it."""
    from spamfilter.app.accounts.accounts import Store
    from spamfilter.app.damage.faults import Check

    with suppress(SpamFilterError), Store.open(migrate=False) as store:
        return Check(quick=True).everything(store)
    return []


@click.group(
    cls=Commands,
    context_settings={"help_option_names": ["-h", "--help"]},
    epilog="Run `spamfilter COMMAND --help` for a command's options.",
)
@click.option("--account", metavar="NAME", help="The account to use, where there are several.")
@click.version_option(package_name="spamfilter")
def main(account: str | None) -> None:
    """A spam filter that learns from your labels and shows its arithmetic.

    Its data is kept in the folder that SPAMFILTER_HOME names, or else in your user data folder.
    """  # noqa: D401 - it is the text of --help
