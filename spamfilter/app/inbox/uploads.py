"""Mail that a browser sends: files under names that nobody has checked, or pasted text."""

import re
import secrets
import shutil
import tempfile
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import IO, Literal, NamedTuple

from spamfilter.app.accounts.accounts import Account
from spamfilter.app.files import scratch_folder
from spamfilter.app.messages.add import Added, add_mail
from spamfilter.app.progress import Progress, silent
from spamfilter.app.senders.sent import record_sent
from spamfilter.app.upkeep.refresh import refresh
from spamfilter.errors import SpamFilterError
from spamfilter.importers import Entry, Skipped, TableOptions, read_corpus, read_path
from spamfilter.importers.headers import starts_with_headers
from spamfilter.importers.limits import MAX_FOLDER_DEPTH
from spamfilter.importers.tally import Tally
from spamfilter.mail import from_text
from spamfilter.terms import Label

Labels = Literal["none", "spam", "ham", "own"]

MAX_SKIPS_NAMED = 200
ALL_FILES = "upload"  # what several files are called together


class Upload(NamedTuple):
    """One file that a browser sent."""

    name: str  # with its path, if it came in a folder
    content: IO[bytes]


@dataclass(frozen=True)
class Received:
    """What became of an upload."""

    done: Added
    tally: Tally
    skipped: list[Skipped]  # the first few
    left_out: int  # doubtful labels, if the upload led to a retrain


def receive(
    account: Account,
    files: Iterable[Upload],
    labels: Labels,
    table: TableOptions,
    progress: Progress = silent,
    attached: bool = False,
) -> Received:
    """Store the mail in the files. If any verdicts are then stale, bring them up to date."""
    skipped: list[Skipped] = []
    tally = Tally(
        lambda skip: skipped.append(skip) if len(skipped) < MAX_SKIPS_NAMED else None, attached
    )
    with scratch_folder(Path(tempfile.gettempdir(), "spamfilter-upload")) as scratch:
        # An index may point to a data folder beside its own, which must be within `scratch` too.
        folder = Path(scratch, ALL_FILES)
        folder.mkdir()
        with closing(_entries(files, folder, labels, table)) as entries:
            mails = tally.mails(entries, Label(labels) if labels in ("spam", "ham") else None)
            done = add_mail(account, mails, origin="upload", progress=progress)
    tally.leave_unlabelled(done.like_junk)
    record_sent(account, tally.sent)
    retrained = refresh(account, progress=progress).retrained if account.needs_refresh() else None
    return Received(done, tally, skipped, retrained.left_out if retrained else 0)


def pasted(text: str) -> bytes:
    """Return pasted text as a message: as it is if it starts like one, else as plain text."""
    raw = text.strip().encode(errors="replace")
    if not raw:
        raise SpamFilterError("There is nothing to check. Paste a message, or only its text.")
    message = raw.partition(b"\n")[2] if raw.startswith(b"From ") else raw
    return message if starts_with_headers(message) else from_text(text)


def _entries(
    files: Iterable[Upload], folder: Path, labels: Labels, table: TableOptions
) -> Generator[Entry, None, None]:
    for file in files:
        try:
            _save(file, folder)
        except OSError as error:
            yield Skipped(file.name, f"It could not be saved: {error.strerror}. Send it by itself.")
    paths = sorted(folder.iterdir())
    if labels == "own":
        yield from _with_own_labels(folder, paths, table)
    else:
        yield from chain.from_iterable(read_path(path, table, path.name) for path in paths)


def _save(file: Upload, folder: Path) -> None:
    """Save the file as a new, plain file below `folder`, whatever its name says."""
    names = re.split(r"[/\\]", file.name.replace("\0", ""))
    parts = [name for name in names if name not in ("", ".", "..")] or ["unnamed"]
    wanted = path = folder.joinpath(*parts[-MAX_FOLDER_DEPTH:])
    path.parent.mkdir(parents=True, exist_ok=True)
    while path.exists():
        path = wanted.with_stem(f"{wanted.stem}-{secrets.token_hex(3)}")
    with path.open("xb") as copy:
        shutil.copyfileobj(file.content, copy)


def _with_own_labels(folder: Path, paths: list[Path], table: TableOptions) -> Iterator[Entry]:
    """Read the paths as one corpus, as spam/ and ham/ make, or else as a corpus each."""
    if len(paths) > 1:
        with suppress(SpamFilterError):
            return read_corpus(folder, table, folder.name)
    return chain.from_iterable([read_corpus(path, table, path.name) for path in paths])
