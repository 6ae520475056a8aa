"""Writing files that hold mail or keys: for their owner alone, and whole or not at all."""

import os
import re
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from spamfilter.errors import SpamFilterError

SCRATCH_NAME = re.compile(r"(\..+\.\w{8}|restore)\.unfinished")  # The second is 0.2.0's.
LOCK = "lock"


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
        with scratch_folder(target) as folder:
            yield folder / "draft", target
    except OSError as error:
        raise _cannot_write(path, error) from error


@contextmanager
def scratch_folder(beside: Path) -> Iterator[Path]:
    """Yield a hidden folder beside a path, and remove it afterwards.

    It is locked for as long as its process lives, so the next job knows one that a kill left.
    """
    from filelock import FileLock  # slow to import

    remove_leftovers(beside.parent)
    with ExitStack() as stack:
        try:
            folder = Path(tempfile.mkdtemp(".unfinished", f".{beside.name[:50]}.", beside.parent))
        except OSError as error:
            raise _cannot_write(beside, error) from error
        stack.callback(shutil.rmtree, folder, ignore_errors=True)
        with suppress(OSError, NotImplementedError):  # Some network disks have no locks.
            stack.enter_context(FileLock(folder / LOCK))
        yield folder


def remove_leftovers(parent: Path) -> None:
    """Remove the scratch folders that killed jobs left in a folder. They may hold mail."""
    from filelock import FileLock

    for folder in parent.glob("*.unfinished"):
        with suppress(OSError, NotImplementedError):  # That includes a lock which is held.
            is_scratch = SCRATCH_NAME.fullmatch(folder.name) and not folder.is_symlink()
            # An empty one may be so new that its job has not locked it yet.
            if is_scratch and any(entry.name != LOCK for entry in folder.iterdir()):
                with FileLock(folder / LOCK, timeout=0):
                    pass
                shutil.rmtree(folder)


def _cannot_write(path: Path, error: OSError) -> SpamFilterError:
    return SpamFilterError(
        f"Cannot write {path}: {error.strerror}. "
        "Check that its folder exists, its permissions and the free space."
    )
