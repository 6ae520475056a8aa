"""A whole store into one file, and back into an empty store on either database."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from spamfilter.app.accounts.accounts import DEFAULT_ACCOUNT, Store, wait_for_jobs
from spamfilter.app.backup import file_format
from spamfilter.app.backup.file_format import BackupHeader, Reader
from spamfilter.app.damage import repair
from spamfilter.app.damage.faults import Check
from spamfilter.app.files import scratch_folder, whole_file
from spamfilter.app.messages.search_index import rebuild_search_index
from spamfilter.app.progress import Progress, silent
from spamfilter.errors import UNREADABLE, DamageError, SpamFilterError
from spamfilter.store import accounts, dump, migrate
from spamfilter.store.database import Database
from spamfilter.store.dump import RowBatch
from spamfilter.store.locks import lock
from spamfilter.terms import now

LIVE_ENDINGS = r"(-wal|-shm|-journal|\.[^/]+\.lock|\.created)?"


def backup(store: Store, path: Path, *, progress: Progress = silent) -> Counter[str]:
    """Verify the store, write a backup, and return each table's number of rows.

    A damaged store raises DamageError. If that replaces nothing, a rebuilt copy is backed up.
    """
    faults = Check(quick=True, progress=progress).everything(store)
    if not faults:
        return write(store, path, progress)
    outcome = f"The store is damaged, so {path} was left as it is."
    if not path.exists():
        try:
            outcome = _write_rebuilt(store, path, progress)
        except (DamageError, *UNREADABLE):
            outcome = "The store is too damaged to copy. `spamfilter export` may save its mail."
    raise DamageError("\n".join([outcome, *faults]))


def _write_rebuilt(store: Store, path: Path, progress: Progress) -> str:
    """Back up what a repair would make of the store, and say what that lacks."""
    _check_target(store, path, is_empty=False)
    with repair.rebuilding(store, path.resolve()) as rebuild:
        rebuild.fill(done := repair.Repaired(), 1, progress)
        write(rebuild.new, path, progress)
        if done.losses or Check(quick=True, progress=progress).everything(rebuild.new):
            outcome = f"The store is damaged, and so is the backup that was written to {path}."
            return "\n".join([outcome, *repair.describe(done.losses)])
    return f"The store is damaged. A rebuilt copy of it, with all its mail, was written to {path}."


def write(store: Store, path: Path, progress: Progress = silent) -> Counter[str]:
    """Write one snapshot of the store, with no lock, and return each table's number of rows."""
    copied: Counter[str] = Counter()
    with whole_file(path) as stream, store.database.transaction() as connection:
        _check_target(store, path, is_empty=dump.is_unused(connection, DEFAULT_ACCOUNT))
        revision = migrate.known_revisions()[-1]
        header = BackupHeader(revision, now().isoformat(), dump.last_ids(connection))
        with closing(dump.pages(connection)) as pages:
            file_format.write(stream, header, _counting(pages, copied, progress))
    return copied


def _counting(
    pages: Iterable[RowBatch], copied: Counter[str], progress: Progress
) -> Iterator[RowBatch]:
    for page in pages:
        yield page
        copied[page.table] += len(page.rows)
        progress(f"Copying {page.table}", copied[page.table], None)


def _check_target(store: Store, path: Path, *, is_empty: bool) -> None:
    """Refuse a target that would replace anything but an older backup."""
    live = store.database.file  # its log and locks are named after it, and may be empty
    if live and re.fullmatch(re.escape(str(live.resolve())) + LIVE_ENDINGS, str(path.resolve())):
        raise SpamFilterError(f"{path} is part of the live store. Give another name.")
    if path.is_dir():
        raise SpamFilterError(f"{path} is a folder. Give a file, such as {path / 'mail.backup'}.")
    if not path.exists() or (path.is_file() and not path.stat().st_size):
        return
    if not (path.is_file() and _is_backup(path)):
        raise SpamFilterError(f"{path} exists and is not a backup. Give another name.")
    if is_empty:
        raise SpamFilterError(
            f"The store {store.database.name} is empty, so the backup {path} was kept. "
            "Check SPAMFILTER_HOME and SPAMFILTER_DATABASE, or give another name."
        )


def _is_backup(path: Path) -> bool:
    with path.open("rb") as stream:
        return stream.read(len(file_format.SIGNATURE)) == file_format.SIGNATURE


def restore(path: Path, *, workers: int = 1, progress: Progress = silent) -> Counter[str]:
    """Load a backup into the configured store, which must be empty, in one transaction.

    Return each table's number of rows.
    """
    with _opened(path) as reader, Store.open(as_it_is=True) as store, ExitStack() as stack:
        # Servers would fill a new store with the next mail, so the lock comes before the store.
        stack.enter_context(lock(store.database, "restore"))
        migrate.ensure_current(store.database)
        stack.enter_context(store.database.rewriting())
        site = stack.enter_context(store.database.write_site())
        connection = site.connection
        if not dump.clear_if_unused(connection, DEFAULT_ACCOUNT):
            raise SpamFilterError(
                f"The store {store.database.name} is not empty, and nothing was restored. "
                "Point SPAMFILTER_HOME at a new folder, or SPAMFILTER_DATABASE at a new database."
            )
        last_ids, pages = reader.header.last_ids, reader.pages()
        if reader.header.revision != migrate.known_revisions()[-1]:
            last_ids, pages = stack.enter_context(_migrated(store, reader))
        copied: Counter[str] = Counter()
        for page in _counting(pages, copied, progress):
            dump.load(connection, page)
        dump.continue_after(connection, last_ids)
        rebuild_search_index(site, workers, progress)
        dump.analyze(connection)
        wait_for_jobs(store.database, accounts.ids_by_name(connection).values())
    return copied


@contextmanager
def _opened(path: Path) -> Iterator[Reader]:
    with ExitStack() as stack:
        try:
            reader = Reader(stack.enter_context(path.open("rb")), str(path))
        except OSError as error:
            raise SpamFilterError(
                f"Cannot read {path}: {error.strerror or 'it is not a file'}. "
                "Give a file that `spamfilter backup` wrote."
            ) from error
        if reader.header.revision not in migrate.known_revisions():
            raise reader.too_new()
        yield reader


@contextmanager
def _migrated(store: Store, reader: Reader) -> Iterator[tuple[dict[str, int], Iterator[RowBatch]]]:
    """Yield an older release's last ids and rows in today's form, by way of a scratch store."""
    with ExitStack() as stack:
        folder = stack.enter_context(scratch_folder(store.config.make_home() / "restore"))
        scratch = Database(folder / "scratch.db", store.config.lock_timeout)
        stack.callback(scratch.close)
        migrate.upgrade(scratch, reader.header.revision)
        with scratch.transaction(write=True) as connection:
            for page in reader.pages():
                dump.load(connection, page)
            dump.continue_after(connection, reader.header.last_ids)
        migrate.upgrade(scratch)
        with scratch.transaction() as connection, closing(dump.pages(connection)) as pages:
            yield dump.last_ids(connection), pages
