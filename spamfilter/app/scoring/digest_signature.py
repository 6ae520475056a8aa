"""Knowing our own digests. They quote spam, so they must be neither junked nor learned."""

import hmac
import re

from spamfilter.mail import identity_of
from spamfilter.mail.headers import find_header_block, read_fields
from spamfilter.store import site_values
from spamfilter.store.database import Transaction

HEADER = "X-Spamfilter-Digest"
SEARCHED_BYTES = 64 << 10

_NAME = HEADER.lower()
# Date and Message-ID are left out, as relays such as Amazon SES write their own.
_SIGNED_FIELDS = ("from", "to", "cc", "reply-to", "subject", "content-type")
# A mail program may take such a line in the header for the start of the text.
_STRAY_LINE = re.compile(rb"\n[^ \t]")


def may_be_digest(raw: bytes) -> bool:
    """Return whether a message names the header. It is quick, and needs no store."""
    return _NAME.encode() in raw[:SEARCHED_BYTES].lower()


def is_digest(tx: Transaction, raw: bytes) -> bool:
    """Return whether a message is a digest of this site, as it was sent."""
    if not (may_be_digest(raw) and (key := site_values.get(tx, site_values.DIGEST_KEY))):
        return False
    fields, was_cut = read_fields(raw, find_header_block(raw))
    if was_cut or any(_STRAY_LINE.search(value) for _, value in fields):
        return False
    sent = next((value.strip() for name, value in fields if name == _NAME), b"")
    return hmac.compare_digest(sent, signature(key, raw).encode())


def signature(key: str, raw: bytes) -> str:
    """Sign the whole body and every copy of the fields that a reader sees.

    So a signature that is copied can carry nothing but the same digest again.
    """
    block = find_header_block(raw)
    fields, _ = read_fields(raw, block)
    signed = [
        [b" ".join(value.split()) for name, value in fields if name == wanted]
        for wanted in _SIGNED_FIELDS
    ]
    # The body's identity is the same whatever delivery does to its line ends.
    body = identity_of(b"Subject:\n\n" + raw[block.body :])
    return hmac.new(key.encode(), f"digest {signed} {body}".encode(), "sha256").hexdigest()
