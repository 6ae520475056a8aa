"""Zstandard and LZ4 as streams, whose libraries are imported only when a file needs them."""

import sys
from collections.abc import Iterator
from typing import IO, Any

from spamfilter.importers.file import BLOCK_BYTES, as_stream
from spamfilter.importers.kinds import DOVECOT_LZ4

_MAX_LZ4_CHUNK_BYTES = 1024 * 1024  # as in Dovecot


def open_zstd(stream: IO[bytes]) -> IO[bytes]:
    """Return the content of one or more Zstandard frames."""
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd
    return as_stream(blocks_of(zstd.open(stream), zstd.ZstdError))


def open_lz4(stream: IO[bytes]) -> IO[bytes]:
    """Return the content of LZ4 frames, as the lz4 command writes them."""
    import lz4.frame

    return as_stream(blocks_of(lz4.frame.open(stream), RuntimeError))


def open_dovecot_lz4(stream: IO[bytes]) -> IO[bytes]:
    """Return the content of Dovecot's own LZ4 format: a header, then chunks after their lengths."""
    return as_stream(_dovecot_blocks(stream))


def blocks_of(opened: Any, *damage: type[Exception]) -> Iterator[bytes]:
    """Yield a library's stream in blocks, with its own errors for `damage` as OSError."""
    try:
        with opened:
            while block := opened.read1(BLOCK_BYTES):
                yield block
    except damage as error:
        raise OSError from error


def _dovecot_blocks(stream: IO[bytes]) -> Iterator[bytes]:
    import lz4.block

    stream.read(len(DOVECOT_LZ4))
    chunk_size = min(int.from_bytes(stream.read(4)), _MAX_LZ4_CHUNK_BYTES)
    while prefix := stream.read(4):
        length = int.from_bytes(prefix)
        chunk = stream.read(min(length, 2 * _MAX_LZ4_CHUNK_BYTES))
        if len(chunk) < length:
            raise EOFError
        try:
            yield lz4.block.decompress(chunk, uncompressed_size=chunk_size)
        except lz4.block.LZ4BlockError as error:
            raise OSError from error
