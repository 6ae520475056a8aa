"""An account's data in forms that other programs read. Each export is of one snapshot."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import TypeVar

import numpy as np

from spamfilter.app.accounts.accounts import Account
from spamfilter.app.damage.mail import read_back
from spamfilter.app.files import new_file, whole_file, whole_folder
from spamfilter.app.model import storage
from spamfilter.app.parallel import batched
from spamfilter.app.progress import Progress, silent
from spamfilter.app.scoring.verdicts import probability_of
from spamfilter.app.upkeep.reclassify import current_rows
from spamfilter.bayes.counts import MESSAGES, OCCURRENCES
from spamfilter.errors import DamageError, SpamFilterError
from spamfilter.formatting import strip_bidi
from spamfilter.importers.headers import starts_with_headers
from spamfilter.mail.headers import find_header_block, readable
from spamfilter.store import messages
from spamfilter.store.database import Transaction
from spamfilter.store.faults import decoding
from spamfilter.store.messages import Labelled
from spamfilter.store.model import generations, vocabulary
from spamfilter.terms import Label

T = TypeVar("T")

UNLABELLED = "unlabelled"
VERDICT_COLUMNS = "id date sender subject label label_source verdict probability score"
WORD_COLUMNS = "token ham_occurrences spam_occurrences ham_messages spam_messages"

_FROM_LINE = re.compile(rb"\n(?=>*From )")
# Where mail lay, or that it was deleted, in the mailbox it came from. A reader would believe them.
_OLD_FILING = re.compile(rb"(?im)^X-(?:Gmail-Labels|GM-THRID|Mozilla-Status2?):.*\n(?:[ \t].*\n)*")
# Where a cell could begin as a formula. Some spreadsheets split at ; or a tab, even within quotes.
_FORMULA = re.compile(r"""(?:^|(?<=[;\t\r\n]))(?=[\s\0-\x1f\ufeff"]*[-=+@＝＋－＠])|^(?=['\t\r])""")


class IncompleteExportError(DamageError):
    """An export was written without the messages that are damaged."""

    def __init__(self, written: int, left_out: Sequence[int]) -> None:
        ids = ", ".join(map(str, sorted(left_out)))
        noun = "message" if len(left_out) == 1 else "messages"
        super().__init__(f"Left out the damaged {noun} {ids}. Run `spamfilter check`.")
        self.written = written


def mbox(
    account: Account, folder: Path, progress: Progress = silent, *, unlabelled: bool = False
) -> int:
    """Write labelled mail to spam.mbox and ham.mbox, as mboxrd. Return the number of messages.

    With `unlabelled`, the other mail goes to unlabelled.mbox.
    """
    with account.read() as tx, whole_folder(folder) as draft, ExitStack() as stack:
        labelled, damaged = _labelled(tx, unlabelled)
        total = len(labelled) + len(damaged)
        names = {message.label for message in labelled}
        files = {name: stack.enter_context(new_file(draft / f"{name}.mbox")) for name in names}
        for message, raw in _with_bytes(tx, labelled, damaged, progress):
            files[message.label].write(_mbox_entry(message, readable(raw)))
    return _written(total - len(damaged), damaged)


def corpus(
    account: Account, folder: Path, progress: Progress = silent, *, unlabelled: bool = False
) -> int:
    """Write labelled mail to spam/ and ham/, with an index. Return the number of messages.

    With `unlabelled`, the other mail goes to unlabelled/, which the index leaves out.
    """
    with account.read() as tx, whole_folder(folder) as draft, new_file(draft / "index") as index:
        labelled, damaged = _labelled(tx, unlabelled)
        total = len(labelled) + len(damaged)
        for message, raw in _with_bytes(tx, labelled, damaged, progress):
            name = f"{message.label}/{message.id:07}.eml"
            (draft / message.label).mkdir(mode=0o700, exist_ok=True)
            with new_file(draft / name) as file:
                # Whatever follows a separator is read back as a message, headers or not.
                file.write(raw if starts_with_headers(raw) else _separator(message) + raw)
            if message.label != UNLABELLED:
                index.write(f"{message.label} {name}\n".encode())
    return _written(total - len(damaged), damaged)


def verdicts(account: Account, file: Path, progress: Progress = silent) -> int:
    """Write a CSV row for each stored message, and return the number of rows."""

    damaged: list[int] = []

    def cells(tx: Transaction, page: list[int]) -> list[Sequence[object]]:
        rows: list[Sequence[object]] = []
        for row in current_rows(tx, page):
            heading = row.id, row.date.isoformat(timespec="seconds"), row.sender, row.subject
            verdict = row.verdict, probability_of(row.score), row.score
            rows.append((*heading, row.label, row.label_source, *verdict))
        return rows

    with account.read() as tx:
        rows = _readable(partial(cells, tx), messages.ids(tx), damaged)
        return _written(_write_table(file, VERDICT_COLUMNS, rows, progress), damaged)


def words(account: Account, file: Path, progress: Progress = silent) -> int:
    """Write a CSV row for each learned token, and return the number of rows."""

    def rows(tx: Transaction) -> Iterator[Sequence[object]]:
        counts = np.zeros((storage.whole_size(tx), 4), np.int32)
        for blocks in generations.all_blocks(tx, generations.live(tx).id):
            counts[blocks.token_ids] = blocks.counts[:, [OCCURRENCES, MESSAGES]].reshape(-1, 4)
        for page in vocabulary.pages(tx):
            texts, ids = zip(*page, strict=True)
            for text, its_counts in zip(texts, counts[list(ids)].tolist(), strict=True):
                if any(its_counts):
                    yield text, *its_counts

    with account.read() as tx:
        return _write_table(file, WORD_COLUMNS, rows(tx), progress)


def _labelled(tx: Transaction, unlabelled: bool) -> tuple[list[Labelled], list[int]]:
    """Return the labelled mail in order of arrival, and the ids of those whose row is damaged."""
    damaged: list[int] = []
    read = partial(messages.labelled, tx)
    labelled = list(_readable(read, messages.ids(tx), damaged))
    damaged += (message.id for message in labelled if message.label not in list(Label))
    labelled = [message for message in labelled if message.label in list(Label)]
    if unlabelled:
        others = sorted({*messages.ids(tx)} - {message.id for message in labelled} - {*damaged})
        labelled += _readable(
            lambda page: messages.as_labelled(tx, dict.fromkeys(page, UNLABELLED)), others, damaged
        )
    if not (labelled or damaged):
        raise SpamFilterError(
            "There is no mail to export. Check --account."
            if unlabelled
            else "There is no labelled mail to export. Check --account, or add --unlabelled."
        )
    # Undated mail comes first.
    labelled.sort(key=lambda m: (m.arrived_at is not None, m.arrived_at or 0, m.id))
    return labelled, damaged


def _readable(
    read: Callable[[list[int]], Sequence[T]], message_ids: Sequence[int], damaged: list[int]
) -> Iterator[T]:
    """Yield what `read` gives for these messages, and add to `damaged` those that it fails on."""
    for page in batched(list(message_ids)):
        try:
            with decoding("A message"):
                rows = read(page)
        except DamageError:
            if len(page) == 1:
                damaged += page
                continue
            for message_id in page:
                yield from _readable(read, [message_id], damaged)
        else:
            yield from rows


def _with_bytes(
    tx: Transaction, labelled: list[Labelled], damaged: list[int], progress: Progress
) -> Iterator[tuple[Labelled, bytes]]:
    """Yield each sound message with its bytes, and add the others' ids to `damaged`."""
    stored = read_back(tx, [message.id for message in labelled])
    for done, (message, found) in enumerate(zip(labelled, stored, strict=True), 1):
        if found.is_damaged:
            damaged.append(message.id)
        else:
            yield message, found.raw
        progress("Exporting", done, len(labelled))


def _written(number: int, damaged: Sequence[int]) -> int:
    """Return the number of messages that a finished export holds, or raise if it lacks any."""
    if damaged:
        raise IncompleteExportError(number, damaged)
    return number


def _mbox_entry(message: Labelled, raw: bytes) -> bytes:
    start, end, _ = find_header_block(raw)
    text = _separator(message) + _OLD_FILING.sub(b"", raw[start:end]) + raw[end:]
    return _FROM_LINE.sub(b"\n>", text) + (b"\n" if text.endswith(b"\n") else b"\n\n")


def _separator(message: Labelled) -> bytes:
    return f"From MAILER-DAEMON {(message.arrived_at or datetime(1970, 1, 1)).ctime()}\n".encode()


def _write_table(
    file: Path, columns: str, rows: Iterable[Sequence[object]], progress: Progress
) -> int:
    written = 0
    with whole_file(file) as stream:
        if file.exists() and not (file.is_file() and file.suffix.lower() == ".csv"):
            raise SpamFilterError(f"{file} exists and is not a .csv file. Give another name.")
        # Without the byte-order mark, Excel misreads every letter beyond ASCII.
        text = io.TextIOWrapper(stream, "utf-8-sig", newline="")
        table = csv.writer(text)
        table.writerow(columns.split())
        for written, row in enumerate(rows, 1):
            table.writerow([_as_text(cell) if isinstance(cell, str) else cell for cell in row])
            if written % 1000 == 0:
                progress("Exporting", written, None)
        text.detach()
    return written


def _as_text(cell: str) -> str:
    """Return a cell that a spreadsheet shows as it reads, and never runs."""
    return _FORMULA.sub("'", strip_bidi(cell))
