"""An open file, wherever it lies: on disk, in an archive or on standard input."""

import io
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import IO, TYPE_CHECKING

from spamfilter.errors import SpamFilterError
from spamfilter.importers.entries import Skipped

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

BLOCK_BYTES = 64 * 1024

# What reading a File may raise. Archives turn their own errors into OSError.
READ_ERRORS = (OSError, ValueError, SpamFilterError)


@dataclass(slots=True)
class File:
    """An open file. It can be read once, and only until the walk that yielded it moves on."""

    source: str
    parts: tuple[str, ...]  # its path below the folder or archive given; the last is its name
    head: bytes  # the first block, already read
    stream: IO[bytes]
    size: int | None = None
    named: bool = False  # the user gave this very file, rather than something that holds it

    @property
    def name(self) -> str:
        """The last part of its path."""
        return self.parts[-1]

    @property
    def suffix(self) -> str:
        """Its extension in lower case, with the dot, or ""."""
        stem, _, suffix = self.name.rpartition(".")
        return f".{suffix.lower()}" if stem else ""

    def blocks(self) -> Iterator[bytes]:
        """Yield the content in blocks, from the start."""
        yield self.head
        if len(self.head) == BLOCK_BYTES:
            while block := self.stream.read(BLOCK_BYTES):
                yield block

    def read(self, limit: int) -> bytes | None:
        """Return the whole content, or None if it is longer than `limit`."""
        if self.size is not None and self.size > limit:
            return None
        content = io.BytesIO()
        for block in self.blocks():
            content.write(block)
            if content.tell() > limit:
                return None
        return content.getvalue()


class _BlockReader(io.RawIOBase):
    def __init__(self, blocks: Iterable[bytes]) -> None:
        self._blocks = filter(None, blocks)
        self._pending = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: "WriteableBuffer") -> int:
        target = memoryview(buffer)
        pending = self._pending or memoryview(next(self._blocks, b""))
        count = min(len(target), len(pending))
        target[:count] = pending[:count]
        self._pending = pending[count:]
        return count


def as_stream(blocks: Iterable[bytes]) -> IO[bytes]:
    """Return a file object that reads from the blocks."""
    return io.BufferedReader(_BlockReader(blocks))


def unreadable(source: str, error: Exception) -> Skipped:
    """Return the entry that explains why reading failed."""
    if isinstance(error, SpamFilterError):
        return Skipped(source, error.wording)
    if isinstance(error, FileNotFoundError | NotADirectoryError):
        return Skipped(source, "There is no such file or folder. Check the path.")
    if isinstance(error, PermissionError):
        return Skipped(source, "You may not read it. Change its permissions, or use a copy.")
    if isinstance(error, OSError) and error.strerror:
        return Skipped(source, f"It cannot be read ({error.strerror}). Check the path and disk.")
    return Skipped(source, "It is damaged or cut short. Export or download it again.")
