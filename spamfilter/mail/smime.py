"""The content inside an opaque S/MIME signature. The signature itself is not checked.

asn1crypto is not used: it takes over a second for each megabyte of content that comes in tiny
pieces, and offers no way to stop early.
"""

from collections.abc import Iterator
from itertools import islice, takewhile

_OCTET_STRING, _OBJECT_IDENTIFIER = 0x04, 0x06
_HAS_CHILDREN, _LONG_LENGTH = 0x20, 0x80
_SIGNED_DATA = _OBJECT_IDENTIFIER, bytes.fromhex("2a864886f70d010702")
_DATA = _OBJECT_IDENTIFIER, bytes.fromhex("2a864886f70d010701")


def signed_content(data: bytes, max_values: int) -> bytes:
    """Return what a CMS SignedData signs, or b"" for anything else, such as encrypted mail.

    Its values come in this order: its own type, a version and digest names, the content's type,
    and the content in one or more pieces.
    """
    values = _simple_values(data, max_values)
    if next(values, None) != _SIGNED_DATA or _DATA not in islice(values, 50):
        return b""
    return b"".join(piece for _, piece in takewhile(lambda v: v[0] == _OCTET_STRING, values))


def _simple_values(data: bytes, limit: int) -> Iterator[tuple[int, bytes]]:
    """Yield the tag and bytes of each BER value that has no children, in order."""
    position = 0
    for _ in range(limit):
        if position + 2 > len(data):
            return
        tag, length = data[position : position + 2]
        position += 2
        if length & _LONG_LENGTH:  # its other bits say how many bytes the length takes
            digits = length - _LONG_LENGTH
            length = int.from_bytes(data[position : position + digits])
            position += digits
        if not tag & _HAS_CHILDREN:
            yield tag, data[position : position + length]
            position += length
