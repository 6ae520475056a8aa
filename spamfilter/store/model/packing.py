"""Arrays as they cross the store's boundary, and as it keeps them."""

from collections.abc import Iterable
from typing import Any

import lz4.block
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Arrays = tuple[Array, Array]
StoredVector = tuple[Array, Array, tuple[int, int, int, int, int]]  # token ids, counts and layout

INTEGER = np.dtype("<i4")


def compress(data: bytes | Array) -> bytes:
    """Return the bytes as an LZ4 block, which takes about a microsecond to read again."""
    compressed: bytes = lz4.block.compress(data)
    return compressed


def decompress(blobs: Iterable[bytes]) -> list[bytes]:
    """Return what each of these LZ4 blocks holds, or raise ValueError."""
    try:
        return list(map(lz4.block.decompress, blobs))
    except lz4.block.LZ4BlockError as error:
        raise ValueError("it cannot be decompressed") from error


def to_planes(integers: Array, number: int = INTEGER.itemsize) -> Array:
    """Return byte planes, shape (..., number, n): the lowest byte of all n integers, then the next.

    Token ids and counts are small, so their upper planes are mostly zeros.
    """
    in_bytes = np.ascontiguousarray(integers, INTEGER)[..., None].view(np.uint8)
    return in_bytes[..., :number].swapaxes(-1, -2).copy()


def from_planes(planes: Array) -> Array:
    """Return the integers that `to_planes` was given. Upper planes may be missing."""
    integers = np.zeros((*planes.shape[:-2], planes.shape[-1], INTEGER.itemsize), np.uint8)
    for number in range(planes.shape[-2]):  # several times as fast as transposing
        integers[..., number] = planes[..., number, :]
    return integers.view(INTEGER)[..., 0]


def pack_integers(integers: Array) -> bytes:
    """Return a list of integers as compressed byte planes."""
    return compress(to_planes(integers))


def unpack_integers(blobs: Iterable[bytes]) -> Arrays:
    """Return the lists in blobs of `pack_integers` end to end, or raise ValueError.

    The second array says where each list starts, and where the last one ends.
    """
    width = INTEGER.itemsize
    planes = [np.frombuffer(data, np.uint8).reshape(width, -1) for data in decompress(blobs)]
    integers = from_planes(np.concatenate([np.empty((width, 0), np.uint8), *planes], axis=1))
    return integers, np.cumsum([0, *[each.shape[1] for each in planes]])
