"""The nightly job's backups: one a night in a folder, of which the newest are kept."""

from pathlib import Path

from spamfilter.app.accounts.accounts import DEFAULT_ACCOUNT, Store
from spamfilter.app.backup import snapshots
from spamfilter.app.progress import Progress, silent
from spamfilter.errors import SpamFilterError
from spamfilter.store import dump
from spamfilter.terms import now

NAME = "spamfilter-%Y%m%d-%H%M%S.backup"
NAME_PATTERN = f"spamfilter-{'[0-9]' * 8}-{'[0-9]' * 6}.backup"


def back_up(store: Store, folder: Path, kept: int, progress: Progress = silent) -> None:
    """Add a backup of a store that was found sound, and only then delete the oldest ones."""
    with store.database.transaction() as connection:
        if dump.is_unused(connection, DEFAULT_ACCOUNT):  # it would push out those that hold mail
            return
    new = folder / now().strftime(NAME)
    try:
        folder.mkdir(mode=0o700, exist_ok=True)  # not its parents: their disk may be unmounted
        snapshots.write(store, new, progress)
        older = sorted(set(folder.glob(NAME_PATTERN)) - {new}, reverse=True)
        for file in older[kept - 1 :]:
            file.unlink()
    except OSError as error:
        raise SpamFilterError(
            f"Cannot keep backups in {folder}: {error.strerror}. "
            "Check that the folder above it exists, and their permissions."
        ) from error
