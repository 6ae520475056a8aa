"""Corpora with an `index` file: "spam path" or "ham path" on each line, in arrival order."""

import io
import os
import posixpath
import re
import sys
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from spamfilter.importers.entries import Entry, Mail, Skipped
from spamfilter.importers.file import File
from spamfilter.importers.kinds import identify
from spamfilter.importers.limits import MAX_INDEX_BYTES
from spamfilter.importers.messages import read_file
from spamfilter.importers.walk import open_file, printable
from spamfilter.terms import Label, LabelSource

_LINE = re.compile(r"(?i)(spam|ham)[ \t]+(.+)")
_BAD_LINE = 'The line is not "spam PATH" or "ham PATH". Correct it.'
_OUTSIDE = "The line points out of the corpus. Move the message into the corpus's folder."
_ABSENT = "The index lists it, but it is not in the archive. Correct the index."


@dataclass(frozen=True, slots=True)
class IndexLine:
    """One message that an index lists."""

    label: Label
    path: str  # from the folder or archive given
    line: str  # where the index says so, for people


def read_index(file: File) -> list[IndexLine | Skipped] | None:
    """Return the lines of an index, or None if the file is not one."""
    if file.name.lower() != "index":
        return None
    data = identify(file)[1].read(MAX_INDEX_BYTES) or b""
    text = data.decode(sys.getfilesystemencoding(), "surrogateescape")  # fsdecode raises on Windows
    lines: list[IndexLine | Skipped] = []
    for number, line in enumerate(io.StringIO(text, newline=None), 1):
        where = f"{file.source}, line {number}"
        if found := _LINE.fullmatch(line := line.strip()):
            path = posixpath.join(*file.parts[:-1], found[2].strip('"').replace("\\", "/"))
            label = Label.SPAM if found[1].lower() == Label.SPAM else Label.HAM
            lines.append(IndexLine(label, posixpath.normpath(path), where))
        elif line and not line.startswith("#"):
            lines.append(Skipped(where, _BAD_LINE))
    return lines if any(isinstance(line, IndexLine) for line in lines) else None


def from_folder(lines: Iterable[IndexLine | Skipped], folder: Path, source: str) -> Iterator[Entry]:
    """Yield the listed mail from a folder on disk, in the index's order."""
    root = folder.resolve()
    # TREC keeps full/index beside data/.
    allowed = (os.path.join(root, ""), os.path.join(root.parent, "data", ""))  # noqa: PTH118
    real_folder = cache(lambda name: os.path.realpath(root / name))
    for line in lines:
        if isinstance(line, Skipped):
            yield line
            continue
        parent, name = posixpath.split(line.path.replace("\0", "?"))
        path = f"{real_folder(parent)}{os.sep}{name}"
        if name == ".." or os.path.islink(path):  # noqa: PTH114
            path = os.path.realpath(path)
        if not path.startswith(allowed):
            yield Skipped(line.line, _OUTSIDE)
            continue
        for file in open_file(path, posixpath.join(source, printable(line.path)), (name,)):
            entries = [file] if isinstance(file, Skipped) else read_file(file, listed=True)
            yield from (with_label(entry, line.label) for entry in entries)


def from_files(
    lines: list[IndexLine | Skipped], files: Iterable[File | Skipped], source: str
) -> Iterator[Entry]:
    """Yield the listed mail from a walk, in the index's order.

    An archive can be read only in its own order, so its messages wait in a temporary file.
    """
    wanted = {line.path for line in lines if isinstance(line, IndexLine)}
    places: dict[str, tuple[str, int, int] | Entry] = {}
    with tempfile.TemporaryFile() as spool:
        for file in files:
            if isinstance(file, Skipped):
                yield file
            elif (path := "/".join(file.parts)) in wanted:
                for entry in read_file(file, listed=True):
                    if isinstance(entry, Mail):
                        places[path] = (entry.source, spool.tell(), spool.write(entry.raw))
                    else:
                        places[path] = entry
        for line in lines:
            if isinstance(line, Skipped):
                yield line
            elif isinstance(place := places.get(line.path), tuple):
                spool.seek(place[1])
                yield Mail(place[0], spool.read(place[2]), line.label, LabelSource.CORPUS)
            elif line.path.startswith(("/", "../")):
                yield Skipped(line.line, _OUTSIDE)
            else:
                yield place or Skipped(f"{source}/{printable(line.path)}", _ABSENT)


def with_label(entry: Entry, label: Label) -> Entry:
    """Return mail with a corpus's label, or any other entry as it is."""
    if isinstance(entry, Mail):
        return Mail(entry.source, entry.raw, label, LabelSource.CORPUS)
    return entry
