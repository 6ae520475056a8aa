"""Every file at or below a path, with archives opened."""

import io
import os
import stat
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePath
from typing import IO

from spamfilter.importers.entries import Skipped
from spamfilter.importers.file import BLOCK_BYTES, File, unreadable
from spamfilter.importers.kinds import archive_format
from spamfilter.importers.limits import MAX_FOLDER_DEPTH

THUNDERBIRD_STORES = ("ImapMail", "Mail")
_TOOL_FOLDERS = (".git", ".notmuch", "__MACOSX")
_SPECIAL = "It is a pipe, socket or device, not a file. Send its content to standard input (-)."


def walk(path: str | Path, name: str | None = None) -> Iterator[File | Skipped]:
    """Yield each file at or below a path, or in standard input for "-". `name` names the path."""
    path = os.fspath(path)
    source = printable(name or path)
    if path == "-":
        stream = standard_input()
        yield from _unpacked(File(source, (source,), stream.read(BLOCK_BYTES), stream, named=True))
    elif os.path.isdir(path):  # noqa: PTH112 (Path takes "" for ".", and raises on some paths)
        yield from _folder(path, source.rstrip("/"), (), set())
    else:
        for file in open_file(path, source, (PurePath(source).name,), named=True):
            yield from _unpacked(file)


def standard_input() -> IO[bytes]:
    """Return standard input, or an empty stream if the program was started without one."""
    return sys.stdin.buffer if sys.stdin else io.BytesIO()


def open_file(
    path: str, source: str, parts: tuple[str, ...], named: bool = False
) -> Iterator[File | Skipped]:
    """Yield the one file while it is open."""
    try:
        status = os.stat(path)  # noqa: PTH116 (pathlib doubles the cost of a small message)
        regular = stat.S_ISREG(status.st_mode)
        # A shell's <(command) is a pipe with a writer; any other could block for ever.
        if not regular and not (named and path.startswith(("/dev/fd/", "/dev/stdin"))):
            yield Skipped(source, _SPECIAL)
            return
        with open(path, "rb", BLOCK_BYTES) as stream:  # noqa: PTH123
            size = status.st_size if regular else None
            yield File(source, parts, stream.read(BLOCK_BYTES), stream, size, named)
    except OSError as error:
        yield unreadable(source, error)
    except ValueError:  # a NUL in the path
        yield unreadable(source, FileNotFoundError())


def printable(name: str) -> str:
    """Return a file name that can be printed and stored, whatever its bytes."""
    return name if name.isascii() else name.encode(errors="replace").decode()


def _unpacked(file: File | Skipped) -> Iterable[File | Skipped]:
    if isinstance(file, Skipped) or not archive_format(file):
        return [file]
    from spamfilter.importers.archives import unpack

    return unpack(file)


def _folder(
    path: str, source: str, parts: tuple[str, ...], seen: set[tuple[int, int]]
) -> Iterator[File | Skipped]:
    if len(parts) > MAX_FOLDER_DEPTH:
        yield Skipped(source, f"It lies over {MAX_FOLDER_DEPTH} folders deep. Give it directly.")
        return
    try:
        status = Path(path).stat()
        # Some drives on Windows give every folder the inode number 0.
        if status.st_ino and (status.st_dev, status.st_ino) in seen:
            return
        seen.add((status.st_dev, status.st_ino))
        with os.scandir(path) as listing:
            entries = {entry.name: entry for entry in listing}
    except OSError as error:
        yield unreadable(source, error)
        return
    stores = [name for name in THUNDERBIRD_STORES if name in entries]
    for name in stores if stores and "prefs.js" in entries else sorted(entries):
        entry, name = entries[name], printable(name)
        if not _is_folder(entry):
            for file in open_file(entry.path, f"{source}/{name}", (*parts, name)):
                yield from _unpacked(file)
        elif name not in _TOOL_FOLDERS and not _is_alias(entry, path):
            yield from _folder(entry.path, f"{source}/{name}", (*parts, name), seen)


def _is_folder(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_dir()
    except OSError:  # The file links to itself, which is reported when it is opened.
        return False


def _is_alias(entry: os.DirEntry[str], folder: str) -> bool:
    """Return whether it links up the tree, or to a neighbour that is read under its own name."""
    if not entry.is_symlink():
        return False
    target, here = Path(entry.path).resolve(), Path(folder).resolve()
    return here.is_relative_to(target) or target.parent == here
