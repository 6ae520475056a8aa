"""The `backup` and `restore` commands."""

from collections import Counter
from pathlib import Path

import click

from spamfilter.app.accounts import credentials
from spamfilter.app.backup import snapshots
from spamfilter.cli.context import account_name, open_store, workers
from spamfilter.cli.output import progress_bar, say, warn
from spamfilter.formatting import counted

file_argument = click.argument("file", type=click.Path(path_type=Path, readable=False))


@click.command()
@file_argument
def backup(file: Path) -> None:
    """Write the whole store to one file, while it is in use.

    The file holds every account's mail, so only you can read it. It does not hold the key to the
    stored IMAP passwords. An older backup of the same name is replaced, unless the store is
    damaged.
    """
    _check_usage(file)
    with progress_bar() as progress:
        copied = snapshots.backup(open_store(), file, progress=progress)
    say(f"Backed up {_contents(copied)} to {file} ({file.stat().st_size / 1e6:,.1f} MB).")


@click.command()
@file_argument
def restore(file: Path) -> None:
    """Load a backup into an empty store, on SQLite or PostgreSQL."""
    _check_usage(file)
    with progress_bar() as progress:
        copied = snapshots.restore(file, workers=workers(), progress=progress)
    say(f"Restored {_contents(copied)}.")
    if copied["api_tokens"] or credentials.any_password(open_store()):
        warn(
            "Passwords, API tokens, digests' links and roles are as they were at the backup. If "
            "any was ended since, end it again, as with `spamfilter account password`."
        )
    if copied["imap_mailboxes"]:
        warn(
            "The IMAP passwords need their key, which no backup holds. "
            "Copy imap.key from the old data folder, or enter the passwords again."
        )


def _check_usage(file: Path) -> None:
    if account_name():
        raise click.UsageError(
            "A backup holds all accounts, so leave out --account. For one, see `spamfilter export`."
        )
    if str(file) == "-":
        raise click.UsageError("A backup is a file, not a stream. Give its name.")


def _contents(copied: Counter[str]) -> str:
    return f"{counted(copied['accounts'], 'account')} and {counted(copied['messages'], 'message')}"
