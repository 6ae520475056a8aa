"""The backup file: a line that names the format, frames, and the SHA-256 of all before it.

A frame is a length and that many bytes of zlib data. Inside are a length, that much JSON, and the
rows' binary values end to end. The first frame is the header; each other is a page of a table.
"""

import hashlib
import json
import re
import struct
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from typing import Any, BinaryIO

from spamfilter.errors import SpamFilterError
from spamfilter.store.dump import RowBatch

FORMAT = 1
SIGNATURE = b"spamfilter backup "
LENGTH = struct.Struct(">I")
CHECKSUM_BYTES = hashlib.sha256().digest_size
MAX_FRAME_BYTES = 256 << 20
BLOCK_BYTES = 1 << 20


@dataclass(frozen=True)
class BackupHeader:
    """What a backup says of the store that it was made from."""

    revision: str  # of the schema
    made_at: str
    last_ids: dict[str, int]


def write(stream: BinaryIO, header: BackupHeader, pages: Iterable[RowBatch]) -> None:
    """Write a whole backup file."""
    checksum = hashlib.sha256()

    def put(data: bytes) -> None:
        checksum.update(data)
        stream.write(data)

    put(b"%b%d\n" % (SIGNATURE, FORMAT))
    put(_frame(asdict(header), []))
    for page in pages:
        put(_page_frame(page))
    stream.write(checksum.digest())


def _page_frame(page: RowBatch) -> bytes:
    """Return a page's frame, by column. In a binary one, each value's length stands in for it."""
    values, binary = [], []
    blobs: list[bytes] = []
    for place, column in enumerate(zip(*page.rows, strict=True)):
        if any(isinstance(value, bytes) for value in column):
            binary.append(place)
            blobs += filter(None, column)
            column = tuple(None if value is None else len(value) for value in column)
        values.append(column)
    fields = {"table": page.table, "columns": page.columns, "binary": binary, "values": values}
    return _frame(fields, blobs, level=0 if page.table == "contents" else 1)  # packed already


def _frame(fields: dict[str, Any], blobs: list[bytes], level: int = 1) -> bytes:
    text = json.dumps(fields, separators=(",", ":")).encode()
    packed = zlib.compress(b"".join([LENGTH.pack(len(text)), text, *blobs]), level)
    return LENGTH.pack(len(packed)) + packed


class Reader:
    """A backup file whose format and checksum have been verified."""

    def __init__(self, stream: BinaryIO, name: str) -> None:
        self._stream, self._name = stream, name
        first_line = re.fullmatch(SIGNATURE + rb"(\d+)\n", stream.readline(40))
        if not first_line:
            raise SpamFilterError(
                f"{name} is not a spamfilter backup, or its start is damaged. "
                "Give a file that `spamfilter backup` wrote, unpacked if you compressed it."
            )
        if int(first_line[1]) > FORMAT:
            raise self.too_new()
        self._end = stream.seek(0, 2) - CHECKSUM_BYTES
        self._verify()
        stream.seek(first_line.end())
        try:
            self.header = BackupHeader(**self._frame()[0])
        except (ValueError, TypeError, zlib.error, struct.error):
            raise self._damaged() from None

    def too_new(self) -> SpamFilterError:
        """Return the error for a backup from a later release."""
        return SpamFilterError(
            f"{self._name} was written by a newer spamfilter. Upgrade this one, and try again."
        )

    def pages(self) -> Iterator[RowBatch]:
        """Yield the backup's pages of rows."""
        try:
            while self._stream.tell() < self._end:
                yield _page(*self._frame())
        except (ValueError, TypeError, LookupError, zlib.error, struct.error):
            raise self._damaged() from None

    def _verify(self) -> None:
        checksum = hashlib.sha256()
        self._stream.seek(0)
        for start in range(0, self._end, BLOCK_BYTES):
            checksum.update(self._stream.read(min(BLOCK_BYTES, self._end - start)))
        if self._stream.read() != checksum.digest():
            raise self._damaged()

    def _frame(self) -> tuple[Any, bytes]:
        (length,) = LENGTH.unpack(self._stream.read(LENGTH.size))
        inflater = zlib.decompressobj()
        packed = self._stream.read(min(length, MAX_FRAME_BYTES))
        data = inflater.decompress(packed, MAX_FRAME_BYTES)
        if not inflater.eof:
            raise self._damaged()
        end = LENGTH.size + LENGTH.unpack_from(data)[0]
        return json.loads(data[LENGTH.size : end]), data[end:]

    def _damaged(self) -> SpamFilterError:
        return SpamFilterError(
            f"{self._name} is damaged or incomplete, and nothing was restored. "
            "Copy it again, or use another backup."
        )


def _page(fields: dict[str, Any], blobs: bytes) -> RowBatch:
    values, start = fields["values"], 0
    for place in fields["binary"]:
        column = values[place]
        for row, length in enumerate(column):
            if length is not None:
                column[row] = blobs[start : start + length]
                start += length
    return RowBatch(fields["table"], fields["columns"], list(zip(*values, strict=True)))
