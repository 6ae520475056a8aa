"""A CORPUS: mail that brings its own labels. One pass finds the layout, a second reads it."""

import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from spamfilter.errors import Option, SpamFilterError, Wording
from spamfilter.importers import index
from spamfilter.importers.accounts import NO_LABEL, AccountFolders
from spamfilter.importers.entries import Entry, Skipped
from spamfilter.importers.file import READ_ERRORS, File, unreadable
from spamfilter.importers.folder_names import Role
from spamfilter.importers.kinds import (
    MAIL_KINDS,
    Kind,
    identify,
    is_bookkeeping,
    needs_doveadm,
    why_not_mail,
)
from spamfilter.importers.messages import read_file
from spamfilter.importers.walk import THUNDERBIRD_STORES, open_file, printable, standard_input, walk
from spamfilter.tables.formats import NO_OPTIONS, TableOptions
from spamfilter.terms import Label

_CLASS_FOLDER = re.compile(
    r"(?i)(?:\d+_)?(?:(?P<ham>(?:(?:easy|hard)[ _-]?)?ham|no[nt]?[ _-]?spam)|spam)s?(?:[ _-]?\d+)?"
)
_UNLISTED = ("No index lists it. Add it to one, or give it ", Option.LABEL, ".")


@dataclass
class _Survey:
    account: AccountFolders
    indexes: dict[tuple[str, ...], list[index.IndexLine | Skipped]] = field(default_factory=dict)
    classes: set[Label] = field(default_factory=set)
    profiles: set[tuple[str, ...]] = field(default_factory=set)
    tables: list[str] = field(default_factory=list)
    has_mail: bool = False
    has_unsorted_mail: bool = False  # outside spam/ and ham/
    problem: Skipped | None = None


def read_corpus(
    path: str | Path, table: TableOptions = NO_OPTIONS, name: str | None = None
) -> Iterator[Entry]:
    """Stream labelled mail from an index, spam/ and ham/, an account, a table or their archive.

    Where there are no labels, or they are ambiguous, SpamFilterError is raised before any entry.
    """
    path = os.fspath(path)
    source = printable(name or path)
    if path == "-":
        return _from_standard_input(table, source)
    if indexed := _from_own_index(path, source):
        return indexed
    survey = _survey(path, source)
    roles = survey.account.settle()
    if survey.indexes:
        return _from_indexes(path, source, survey)
    if _is_sorted_by_class(survey, roles):
        return _from_class_folders(path, source)
    if survey.account.has_takeout or roles & {Role.INBOX, Role.ALL, Role.JUNK, Role.ARCHIVE}:
        return _from_account(path, source, survey, has_all_mail=Role.ALL in roles)
    if len(survey.tables) == 1 and not survey.has_mail:
        return _from_table(path, source, survey.tables[0], table)
    raise SpamFilterError(_why_no_labels(source, survey))


def _is_sorted_by_class(survey: _Survey, roles: set[Role]) -> bool:
    """Return whether "spam" and "ham" folders are a corpus's classes, not an account's folders."""
    if len(survey.classes) == 2:
        return not (survey.has_unsorted_mail and Role.INBOX in roles)
    if survey.classes and survey.account.has_takeout:
        return not survey.has_unsorted_mail
    is_account = Role.INBOX in roles or Role.ALL in roles or {Role.ARCHIVE, Role.JUNK} <= roles
    return bool(survey.classes) and not is_account


def _from_standard_input(table: TableOptions, source: str) -> Iterator[Entry]:
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder) / "input"
        with copy.open("wb") as stream:
            shutil.copyfileobj(standard_input(), stream)
        yield from read_corpus(copy, table, source)


def _from_own_index(path: str, source: str) -> Iterator[Entry] | None:
    """Return the mail that the folder's own index lists, or None if it has no index."""
    folder, index_path = Path(path), Path(path, "index")
    if folder.name == "index" and os.path.isfile(path):  # noqa: PTH113
        folder, index_path, source = folder.parent, folder, str(Path(source).parent)
    for file in open_file(str(index_path), f"{source.rstrip('/')}/index", ("index",)):
        if path and isinstance(file, File) and (lines := index.read_index(file)):
            return index.from_folder(lines, folder, source)
    return None


def _survey(path: str, source: str) -> _Survey:
    survey = _Survey(AccountFolders(Path(os.path.realpath(path)).name))
    for file in walk(path, source):
        try:
            if isinstance(file, Skipped):
                survey.problem = survey.problem or file
            else:
                _note(survey, file)
        except READ_ERRORS as error:
            survey.problem = survey.problem or unreadable(file.source, error)
    return survey


def _note(survey: _Survey, file: File) -> None:
    if file.name.lower() == "index" and not file.head.startswith(b"From "):
        if lines := index.read_index(file):
            survey.indexes[file.parts[:-1]] = lines
        return
    if file.name == "prefs.js":
        survey.profiles.add(file.parts[:-1])
    if file.name == "dovecot-keywords":
        survey.account.note_keywords(file)
    if is_bookkeeping(file) and not file.named:
        return
    kind, file = identify(file)
    if kind is Kind.TABLE or (kind is Kind.TEXT and file.named):
        survey.tables.append(file.source)
    elif kind is Kind.NOT_MAIL and (file.named or needs_doveadm(file)):
        survey.problem = Skipped(file.source, why_not_mail(file))
    elif kind is Kind.EMPTY and file.named:
        survey.problem = Skipped(file.source, "It is empty. Check that it was saved.")
    elif kind in (*MAIL_KINDS, Kind.TEXT) and (label := _class_of(kind, file)):
        survey.classes.add(label)
    elif kind in MAIL_KINDS:
        survey.has_unsorted_mail = True
    if kind in MAIL_KINDS:
        survey.has_mail = True
        survey.account.note(kind, file)


def _why_no_labels(source: str, survey: _Survey) -> Wording:
    if len(survey.tables) > 1 and not survey.has_mail:
        return f"{source} holds several tables. Give one of them: {', '.join(survey.tables[:5])}."
    if survey.problem and not survey.has_mail:
        return f"{survey.problem.source}: ", survey.problem.reason
    return (
        f"{source} brings no labels: it has no index, no spam and ham folders, and no Inbox or "
        "Junk. ",
        ("Say what it is ", Option.LABEL_FOR_PATH, "."),
    )


def _identified(path: str, source: str) -> Iterator[tuple[Kind, File] | Skipped]:
    for file in walk(path, source):
        try:
            if isinstance(file, Skipped):
                yield file
            elif file.named or not is_bookkeeping(file):
                yield identify(file)
        except READ_ERRORS as error:
            yield unreadable(file.source, error)


def _from_indexes(path: str, source: str, survey: _Survey) -> Iterator[Entry]:
    # TREC's other indexes are subsets of full/index, and may repeat it.
    folders = sorted(survey.indexes, key=lambda parts: (parts[-1:] != ("full",), parts))
    lines: list[index.IndexLine | Skipped] = []
    listed: set[str] = set()
    for folder in folders:
        own = survey.indexes[folder]
        lines += [line for line in own if isinstance(line, Skipped) or line.path not in listed]
        listed |= {line.path for line in own if isinstance(line, index.IndexLine)}

    def files() -> Iterator[File | Skipped]:
        for file in walk(path, source):
            if isinstance(file, Skipped) or "/".join(file.parts) in listed:
                yield file
            elif not (is_bookkeeping(file) or any(_is_in(file, folder) for folder in folders)):
                yield Skipped(file.source, _UNLISTED)

    return index.from_files(lines, files(), source)


def _is_in(file: File, folder: tuple[str, ...]) -> bool:
    return file.parts[: len(folder)] == folder


def _class_of(kind: Kind, file: File) -> Label | None:
    names = list(file.parts[:-1])
    if kind is Kind.MBOX and not file.named and file.suffix in (".mbox", ""):
        names.insert(0, file.name.removesuffix(".mbox"))
    for name in reversed(names):
        if found := _CLASS_FOLDER.fullmatch(name):
            return Label.HAM if found["ham"] else Label.SPAM
    return None


def _from_class_folders(path: str, source: str) -> Iterator[Entry]:
    for found in _identified(path, source):
        if isinstance(found, Skipped):
            yield found
            continue
        kind, file = found
        if label := _class_of(kind, file):
            yield from (index.with_label(entry, label) for entry in read_file(file, any_text=True))
        else:
            yield Skipped(file.source, why_not_mail(file) if kind is Kind.NOT_MAIL else NO_LABEL)


def _from_account(path: str, source: str, survey: _Survey, has_all_mail: bool) -> Iterator[Entry]:
    for found in _identified(path, source) if has_all_mail else ():
        if not isinstance(found, Skipped):
            survey.account.note_not_kept(*found)
    for found in _identified(path, source):
        if isinstance(found, Skipped):
            yield found
            continue
        kind, file = found
        settings = any(
            _is_in(file, profile)
            and not any(_is_in(file, (*profile, store)) for store in THUNDERBIRD_STORES)
            for profile in survey.profiles
        )
        # Clients keep an empty file for an empty folder.
        if kind is not Kind.EMPTY and not settings:
            yield from survey.account.read(kind, file)


def _from_table(path: str, source: str, table: str, options: TableOptions) -> Iterator[Entry]:
    from spamfilter.importers.table import read_table_mail

    for found in _identified(path, source):
        if isinstance(found, tuple) and found[1].source == table:
            try:
                return read_table_mail(found[1], options, labelled=True)
            except READ_ERRORS as error:
                raise SpamFilterError(f"{table}: ", unreadable(table, error).reason) from error
    raise SpamFilterError(f"{table} changed while it was read. Try again.")
