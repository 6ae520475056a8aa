"""Writing files that hold mail or keys: for their owner alone, and whole or not at all."""

import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from spamfilter.errors import SpamFilterError


def new_file(path: Path) -> BinaryIO:
    """Create and open a file that only its owner can read."""
    return open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600))


@contextmanager
def whole_file(path: Path) -> Iterator[BinaryIO]:
    """Open a draft that replaces `path` only once it is complete and on the disk."""
    with _beside(path) as (draft, target):
        with new_file(draft) as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(target)


def key_file(path: Path, new_key: Callable[[], bytes]) -> bytes:
    """Return the key that is kept at `path`, and make it first if there is none."""
    try:
        if not path.exists():
            # A link appears whole and replaces nothing, so processes that start together agree.
            with tempfile.NamedTemporaryFile(dir=path.parent, buffering=0) as draft:
                draft.write(new_key())
                os.fsync(draft.fileno())
                with suppress(FileExistsError):
                    os.link(draft.name, path)
        return path.read_bytes()
    except OSError as error:
        raise SpamFilterError(
            f"Cannot use {path}: {error.strerror}. Check the folder's permissions and free space."
        ) from error


@contextmanager
def whole_folder(path: Path) -> Iterator[Path]:
    """Yield a draft folder whose files move to `path`, a new or empty folder, once complete."""
    with _beside(path) as (draft, target):
        if target.exists() and (not target.is_dir() or any(target.iterdir())):
            raise SpamFilterError(f"{path} exists and is not an empty folder. Give a new name.")
        draft.mkdir(mode=0o700)
        yield draft
        if not target.exists():
            draft.replace(target)
            return
        target.chmod(0o700)  # it is kept, as it may be somebody's working folder
        for entry in draft.iterdir():
            entry.replace(target / entry.name)


@contextmanager
def _beside(path: Path) -> Iterator[tuple[Path, Path]]:
    """Yield a name for a draft on the same disk as `path`, and where `path` really is."""
    try:
        target = path.resolve()
        folder = tempfile.mkdtemp(".unfinished", f".{target.name[:50]}.", target.parent)
        try:
            yield Path(folder, "draft"), target
        finally:
            shutil.rmtree(folder, ignore_errors=True)
    except OSError as error:
        raise SpamFilterError(
            f"Cannot write {path}: {error.strerror}. "
            "Check that its folder exists, its permissions and the free space."
        ) from error
