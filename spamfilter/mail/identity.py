"""A message's identity: equal for every copy of it, wherever the copy was kept.

Stores keep these hashes, so any change to the result needs a new version.
"""

import hashlib
import re

from spamfilter.mail.headers import find_header_block, read_fields, readable

_VERSION = "1"
_FIELDS = ("from", "to", "cc", "date", "subject", "message-id", "content-type")
_ESCAPED_FROM = re.compile(rb"\n>+From ")
_LINES_TRIMMED_SINGLY = 100_000


def identity_of(raw: bytes) -> str:
    """Return the version, a colon, and the SHA-256 of the sender's own fields and the body."""
    raw = readable(raw)
    block = find_header_block(raw)
    topmost = dict(reversed(read_fields(raw, block)[0]))
    sha256 = hashlib.sha256()
    for name in _FIELDS:
        sha256.update(b" ".join(topmost.get(name, b"").split()) + b"\n")
    sha256.update(_normalised(raw[block.body :]))
    return f"{_VERSION}:{sha256.hexdigest()}"


def _normalised(body: bytes) -> bytes:
    lines = body.split(b"\n", _LINES_TRIMMED_SINGLY)
    # Millions of lines would take seconds one by one, so the rest loses these bytes wholesale.
    rest = lines.pop().translate(None, b" \t\r>") if len(lines) > _LINES_TRIMMED_SINGLY else b""
    text = b"\n".join([b"", *map(bytes.rstrip, lines), b""])
    return (_ESCAPED_FROM.sub(b"\nFrom ", text) + rest).strip(b"\n")
