"""Archives and compressed files, streamed. No member is ever written to disk under its name."""

import bz2
import gzip
import io
import lzma
import re
import stat
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import IO, Any, Self

from spamfilter.errors import SpamFilterError
from spamfilter.importers import compression
from spamfilter.importers.entries import Skipped
from spamfilter.importers.file import BLOCK_BYTES, READ_ERRORS, File, as_stream, unreadable
from spamfilter.importers.kinds import archive_format
from spamfilter.importers.limits import EXPANSION_ALLOWANCE, MAX_ARCHIVE_DEPTH, MAX_EXPANSION_RATIO

_DECOMPRESSORS: dict[str, Callable[[IO[bytes]], Any]] = {
    "gzip": gzip.open,
    "bzip2": bz2.open,
    "xz": lzma.open,
    "zstd": compression.open_zstd,
    "lz4": compression.open_lz4,
    "dovecot_lz4": compression.open_dovecot_lz4,
}
_COMPRESSED_SUFFIX = re.compile(r"(?i)(?<=.)\.(gz|bz2|xz|zstd?|lz4)$")
_TRIAL_BYTES = 512 * 1024
_TAR = re.compile(rb".{257}ustar", re.DOTALL)
_OUTSIDE = re.compile(r"^[/\\]|^[A-Za-z]:[/\\]|(^|[/\\])\.\.([/\\]|$)")

_DAMAGE = (EOFError, zlib.error, lzma.LZMAError, tarfile.TarError, zipfile.BadZipFile)
_OPEN_ERRORS = (*READ_ERRORS, *_DAMAGE, RuntimeError, OverflowError)

_UNPACK = "If you trust it, unpack it yourself and give the folder."
_EXPANDS = f"It expands to over {MAX_EXPANSION_RATIO} times the archive's size. {_UNPACK}"
_NESTED = f"It nests archives more than {MAX_ARCHIVE_DEPTH} deep. {_UNPACK}"
_LEAVES = "Its path leads out of the archive. Pack the mail again with relative paths."
_LINK = f"It is a link or a special file in an archive. {_UNPACK}"
_LOCKED = "It is protected by a password. Unpack the archive yourself and give the folder."
_METHOD = f"The archive uses a rare compression method. {_UNPACK}"


class _Budget:
    """How much an archive, with all that is nested in it, may yield."""

    def __init__(self, archive: IO[bytes]) -> None:
        self._archive = archive
        self._size = archive.seek(0, io.SEEK_END)
        self._read = self._spent = archive.seek(0)

    def allows(self, count: int) -> bool:
        return not _expands(self._spent + count, self._size)

    def spend(self, count: int) -> None:
        # The limit follows the bytes read so far, so a large bomb shows as soon as a small one.
        self._read = max(self._read, self._archive.tell())
        self._spent += count
        if _expands(self._spent, self._read):
            raise SpamFilterError(_EXPANDS)

    def metered(self, stream: Any) -> IO[bytes]:
        def blocks() -> Iterator[bytes]:
            for block in compression.blocks_of(stream, *_DAMAGE):
                self.spend(len(block))
                yield block

        return as_stream(blocks())


def _expands(unpacked: int, packed: int) -> bool:
    return unpacked > EXPANSION_ALLOWANCE + MAX_EXPANSION_RATIO * packed


class _TarMember(tarfile.TarInfo):
    """A strict tar header. tarfile's own takes damage for the end, and names of any length."""

    @classmethod
    def fromtarfile(cls, archive: tarfile.TarFile) -> Self:
        try:
            return super().fromtarfile(archive)
        except tarfile.HeaderError as error:
            if type(error).__name__ == "EOFHeaderError":
                raise
            raise tarfile.ReadError(error) from error

    def _proc_member(self, archive: tarfile.TarFile) -> Any:
        if self.size < 0 or (self.type in b"LKxXg" and self.size > BLOCK_BYTES):
            raise tarfile.ReadError("impossible header")
        return super()._proc_member(archive)  # type: ignore[misc]


def unpack(file: File, budget: _Budget | None = None, depth: int = 0) -> Iterator[File | Skipped]:
    """Yield the files in an archive, in its own order, or any other file as it is."""
    kind = archive_format(file)
    if kind is None:
        yield file
        return
    if depth == MAX_ARCHIVE_DEPTH:
        yield Skipped(file.source, _NESTED)
        return
    read = {"zip": _zip_members, "tar": _tar_members}.get(kind)
    try:
        with _opened(file, depth, seekable=depth == 0 or kind == "zip") as stream:
            if budget is None and not read:
                _refuse_a_bomb(_DECOMPRESSORS[kind], stream)
            budget = budget or _Budget(stream)
            if read:
                members = read(file, stream, budget)
            else:
                members = _decompressed(file, _DECOMPRESSORS[kind](stream), budget)
            for member in members:
                if isinstance(member, Skipped):
                    yield member
                else:
                    yield from unpack(member, budget, depth + 1)
    except _OPEN_ERRORS as error:
        yield unreadable(file.source, error)


def _refuse_a_bomb(decompress: Callable[[IO[bytes]], Any], stream: IO[bytes]) -> None:
    """Refuse a stream whose start expands too far, before it yields a million tiny messages."""
    budget = _Budget(stream)
    with suppress(OSError), decompress(stream) as opened:  # Damage is reported later.
        for block in compression.blocks_of(opened, *_DAMAGE):
            # A tar states each member's size, and its other members may be good.
            if stream.tell() > _TRIAL_BYTES or _TAR.match(block):
                break
            budget.spend(len(block))


@contextmanager
def _opened(file: File, depth: int, seekable: bool) -> Iterator[IO[bytes]]:
    if not seekable:
        yield as_stream(file.blocks())
    elif depth == 0 and file.size is not None:
        file.stream.seek(0)
        yield file.stream
    else:
        with tempfile.TemporaryFile() as copy:
            copy.writelines(file.blocks())
            copy.seek(0)
            yield copy


def _decompressed(file: File, opened: Any, budget: _Budget) -> Iterator[File | Skipped]:
    with opened:
        stream = budget.metered(opened)
        parts = (*file.parts[:-1], _COMPRESSED_SUFFIX.sub("", file.name))
        yield replace(file, parts=parts, head=stream.read(BLOCK_BYTES), stream=stream, size=None)


def _member(archive: File, name: str, stream: IO[bytes], size: int) -> File:
    inner = tuple(part for part in re.split(r"[/\\]", name) if part not in ("", ".")) or (name,)
    parts = inner if archive.named else archive.parts + inner
    source = "/".join((archive.source, *inner))
    return File(source, parts, stream.read(BLOCK_BYTES), stream, size)


def _tar_members(file: File, stream: IO[bytes], budget: _Budget) -> Iterator[File | Skipped]:
    with tarfile.open(fileobj=stream, mode="r|", tarinfo=_TarMember, errors="replace") as archive:
        while member := archive.next():
            archive.members.clear()  # type: ignore[attr-defined]  # or it keeps every header
            if member.isdir():
                continue
            if _OUTSIDE.search(member.name):
                yield Skipped(f"{file.source}/{member.name}", _LEAVES)
            elif not member.isfile() or member.issparse():
                yield Skipped(f"{file.source}/{member.name}", _LINK)
            elif not budget.allows(member.size - (file.size or 0)):
                raise SpamFilterError(_EXPANDS)
            elif content := archive.extractfile(member):
                yield _member(
                    file,
                    member.name,
                    as_stream(compression.blocks_of(content, *_DAMAGE)),
                    member.size,
                )
    while stream.read(BLOCK_BYTES):  # a compressor's checksum comes last
        pass


def _zip_members(file: File, stream: IO[bytes], budget: _Budget) -> Iterator[File | Skipped]:
    with zipfile.ZipFile(stream) as archive:
        for member in archive.infolist():
            if member.filename.endswith(("/", "\\")):
                continue
            source = f"{file.source}/{member.filename}"
            if reason := _why_refused(member, budget):
                yield Skipped(source, reason)
                continue
            try:
                with archive.open(member) as content:
                    yield _member(file, member.filename, budget.metered(content), member.file_size)
            except _OPEN_ERRORS as error:
                yield unreadable(source, error)


def _why_refused(member: zipfile.ZipInfo, budget: _Budget) -> str | None:
    if _OUTSIDE.search(member.filename):
        return _LEAVES
    if stat.S_ISLNK(member.external_attr >> 16):
        return _LINK
    if member.flag_bits & 1:
        return _LOCKED
    # zipfile bounds the memory of these two methods only.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        return _METHOD
    if _expands(member.file_size, member.compress_size) or not budget.allows(member.file_size):
        return _EXPANDS
    return None
