"""Zstandard and LZ4 as streams, which the standard library cannot read."""

from collections.abc import Iterator
from typing import IO

from spamfilter.importers.file import BLOCK_BYTES, as_stream
from spamfilter.importers.kinds import DOVECOT_LZ4

# Four bytes of Zstandard can stand for 128 KB, so this many expand to 16 MB at most.
_ZSTD_STEP_BYTES = 512
_MAX_LZ4_CHUNK_BYTES = 1024 * 1024  # as in Dovecot


def open_zstd(stream: IO[bytes]) -> IO[bytes]:
    """Return the content of one or more Zstandard frames."""
    return as_stream(_zstd_blocks(stream))


def open_lz4(stream: IO[bytes]) -> IO[bytes]:
    """Return the content of LZ4 frames, as the lz4 command writes them."""
    return as_stream(_lz4_blocks(stream))


def open_dovecot_lz4(stream: IO[bytes]) -> IO[bytes]:
    """Return the content of Dovecot's own LZ4 format: a header, then chunks after their lengths."""
    return as_stream(_dovecot_blocks(stream))


def _zstd_blocks(stream: IO[bytes]) -> Iterator[bytes]:
    # The library's own reader takes a file that was cut short for a whole one.
    import zstandard

    decompressor = zstandard.ZstdDecompressor()
    frame = decompressor.decompressobj()
    try:
        while data := (frame.eof and frame.unused_data) or stream.read(_ZSTD_STEP_BYTES):
            if frame.eof:
                frame = decompressor.decompressobj()
            yield frame.decompress(data)
    except zstandard.ZstdError as error:
        raise OSError from error
    if not frame.eof:
        raise EOFError


def _lz4_blocks(stream: IO[bytes]) -> Iterator[bytes]:
    import lz4.frame

    try:
        with lz4.frame.open(stream) as opened:
            while block := opened.read(BLOCK_BYTES):
                yield block
    except RuntimeError as error:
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
