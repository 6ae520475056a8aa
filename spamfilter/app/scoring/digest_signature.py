"""Knowing our own digests. They quote spam, so they must be neither junked nor learned."""

import hmac

from spamfilter.mail import identity_of
from spamfilter.mail.headers import topmost_fields
from spamfilter.store import site_values
from spamfilter.store.database import Transaction

HEADER = "X-Spamfilter-Digest"
SEARCHED_BYTES = 64 << 10

_NAME = HEADER.lower()


def may_be_digest(raw: bytes) -> bool:
    """Return whether a message names the header. It is quick, and needs no store."""
    return _NAME.encode() in raw[:SEARCHED_BYTES].lower()


def is_digest(tx: Transaction, raw: bytes) -> bool:
    """Return whether a message is a digest of this site, as it was sent."""
    if not (may_be_digest(raw) and (key := site_values.get(tx, site_values.DIGEST_KEY))):
        return False
    sent = topmost_fields(raw).get(_NAME, b"").strip()
    return hmac.compare_digest(sent, signature(key, raw).encode())


def signature(key: str, raw: bytes) -> str:
    """Sign the identity: it covers the text and the main fields, and survives delivery."""
    return hmac.new(key.encode(), b"digest " + identity_of(raw).encode(), "sha256").hexdigest()
