"""The messages in a file, and in a PATH."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from spamfilter.importers import mbox
from spamfilter.importers.entries import Entry, LeftOut, Mail, Skipped
from spamfilter.importers.file import READ_ERRORS, File, unreadable
from spamfilter.importers.kinds import Kind, identify, in_maildir, is_bookkeeping, why_not_mail
from spamfilter.importers.limits import MB
from spamfilter.importers.walk import printable, walk
from spamfilter.mail.headers import topmost_fields
from spamfilter.mail.limits import MAX_MESSAGE_BYTES
from spamfilter.tables.formats import NO_OPTIONS, TABLE_SUFFIXES, TableOptions

_TOO_LARGE = (
    f"The message is over the limit of {MAX_MESSAGE_BYTES // MB} MB. "
    "Remove its attachments, or leave it out."
)
_EMPTY = "It is empty. Check that the mail was saved or exported."
_STRAY_TEXT = "It is text with no mail headers. If it is a message, give it on its own."
_STRAY_TABLE = "It is a table or data file, not mail. If it holds messages, give it on its own."
_CLIENT_INDEX = "It is a mail client's index, not mail. Give the mailbox beside it, or the folder."
_DELETED = "deleted in the mail client"

_PAPERWORK = re.compile(
    r"(?i)(licen[sc]e|read_?me|notice|copying|copyright|changelog|authors|summary)(-\d\.\d)?"
    r"(\.[a-z]+)?|.*-licen[sc]e\.txt"
)
_MAILDIR_DELETED = re.compile(r"[:;!_]2,[A-Z]*T[A-Za-z]*$")
_MOZILLA_DELETED = {"x-mozilla-status": 0x0008, "x-mozilla-status2": 0x0020_0000}


def read_path(
    path: str | Path,
    table: TableOptions = NO_OPTIONS,
    name: str | None = None,
    without: Iterable[str] = (),
) -> Iterator[Entry]:
    """Stream the mail in a message, mailbox, folder, archive or table, or "-" for standard input.

    `name` stands in for the path in each `source`, and in telling the file's type.
    Those paths of `without` that lie inside this one are passed over.
    """
    inner = _inside(path, without)
    for file in walk(path, name):
        if isinstance(file, Skipped):
            yield file
        elif not any(file.parts[: len(parts)] == parts for parts in inner):
            yield from read_file(file, table)


def _inside(folder: str | Path, paths: Iterable[str]) -> set[tuple[str, ...]]:
    """Return the names that lead from the folder to each of the paths below it."""
    if not os.path.isdir(folder):  # noqa: PTH112 (Path raises on some paths)
        return set()
    root = Path(folder).resolve()
    real = (Path(os.path.realpath(path)) for path in paths if os.path.exists(path))  # noqa: PTH110
    return {tuple(map(printable, p.relative_to(root).parts)) for p in real if root in p.parents}


def read_file(
    file: File, table: TableOptions = NO_OPTIONS, *, any_text: bool = False, listed: bool = False
) -> Iterator[Entry]:
    """Yield the mail in one file.

    With `any_text`, text needs no headers to be a message. A `listed` file is one message.
    """
    if not listed and is_bookkeeping(file):
        if not file.named:
            return
        if file.suffix == ".msf" or file.name.startswith("dovecot"):
            yield Skipped(file.source, _CLIENT_INDEX)
            return
    try:
        kind, file = identify(file)
        if kind is Kind.TEXT and file.named and table.text_column:
            kind = Kind.TABLE
        elif kind is Kind.TABLE and (any_text or listed) and file.suffix not in TABLE_SUFFIXES:
            kind = Kind.TEXT
        if kind is Kind.TABLE and file.named:
            from spamfilter.importers.table import read_table_mail

            yield from read_table_mail(file, table, labelled=False)
        elif kind is Kind.MBOX and not listed and not in_maildir(file):
            yield from _mailbox(file)
        elif reason := _why_skipped(kind, file, any_text, listed):
            yield Skipped(file.source, reason)
        elif in_maildir(file) and _MAILDIR_DELETED.search(file.name):
            yield LeftOut(file.source, "/".join(file.parts[:-2]) or "Inbox", _DELETED)
        else:
            yield _message(kind, file)
    except READ_ERRORS as error:
        yield unreadable(file.source, error)


def _why_skipped(kind: Kind, file: File, any_text: bool, listed: bool) -> str | None:
    if kind is Kind.EMPTY:
        return _EMPTY
    if kind is Kind.NOT_MAIL:
        return why_not_mail(file)
    if kind is Kind.TABLE:
        return _STRAY_TABLE
    if kind is Kind.TEXT and not (file.named or listed):
        wanted = any_text or file.suffix == ".txt"
        return None if wanted and not _is_paperwork(file) else _STRAY_TEXT
    return None


def _is_paperwork(file: File) -> bool:
    folder = file.parts[-2].lower() if len(file.parts) > 1 else ""
    return folder in ("licenses", "licences") or bool(_PAPERWORK.fullmatch(file.name))


def _message(kind: Kind, file: File) -> Mail | Skipped:
    raw = file.read(MAX_MESSAGE_BYTES)
    if raw is None:
        return Skipped(file.source, _TOO_LARGE)
    if kind is Kind.MBOX:
        raw = raw.partition(b"\n")[2]
    elif kind is Kind.EMLX:
        raw = _from_emlx(raw)
    elif kind is Kind.OUTLOOK:
        from spamfilter.importers.outlook import from_outlook

        raw = from_outlook(raw)
    elif kind is Kind.TEXT and not raw.startswith((b"\n", b"\r\n")):
        raw = b"\n" + raw  # An empty header keeps "Winner: call now" in the text.
    return Mail(file.source, raw) if raw.strip() else Skipped(file.source, _EMPTY)


def _from_emlx(data: bytes) -> bytes:
    """Return the message between Apple's byte count, which is often wrong, and property list."""
    raw = data.partition(b"\n")[2]
    start = raw.rfind(b"<?xml")
    return raw[:start] if start >= 0 and b"<plist" in raw[start : start + 300] else raw


def _mailbox(file: File) -> Iterator[Entry]:
    for number, (raw, last) in enumerate(mbox.split(file.blocks(), MAX_MESSAGE_BYTES), 1):
        alone = last and number == 1
        source = file.source if alone else f"{file.source}#{number}"
        if raw is None:
            yield Skipped(source, _TOO_LARGE)
        elif not raw or raw.isspace():
            yield Skipped(source, _EMPTY)
        elif _is_expunged(raw):
            yield LeftOut(source, file.name, _DELETED)
        else:
            # A delivery agent puts a separator on a lone message, but escapes nothing.
            as_it_is = alone and file.suffix != ".mbox" and not mbox.escapes_its_sender(raw)
            yield Mail(source, raw if as_it_is else mbox.unescape(raw))


def _is_expunged(raw: bytes) -> bool:
    """Return whether Thunderbird has marked the message as deleted or moved."""
    if raw.find(b"X-Mozilla-Status", 0, 4096) < 0:
        return False
    fields = topmost_fields(raw)
    for name, flag in _MOZILLA_DELETED.items():
        value = fields.get(name, b"").strip()
        if re.fullmatch(rb"[0-9a-fA-F]{4,8}", value) and int(value, 16) & flag:
            return True
    return False
