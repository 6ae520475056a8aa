"""Knowing our own digests. They quote spam, so they must be neither junked nor learned."""

import hmac
import re

from spamfilter.mail import identity_of
from spamfilter.mail.headers import Field, find_header_block, read_fields
from spamfilter.store import site_values
from spamfilter.store.database import Transaction

HEADER = "X-Spamfilter-Digest"
SEARCHED_BYTES = 64 << 10

_NAME = HEADER.lower()
# Only the first of each of these fields is signed, but a mail program may show another.
_SINGLE_FIELDS = ("from", "to", "cc", "subject", "content-type")
# A mail program may take a lone CR, or a line that is no field, for the end of the header.
_STRAY_LINE = re.compile(rb"\n[^ \t]|\r[^\n]")


def may_be_digest(raw: bytes) -> bool:
    """Return whether a message names the header. It is quick, and needs no store."""
    return _NAME.encode() in raw[:SEARCHED_BYTES].lower()


def is_digest(tx: Transaction, raw: bytes) -> bool:
    """Return whether a message is a digest of this site, as it was sent."""
    if not (may_be_digest(raw) and (key := site_values.get(tx, site_values.DIGEST_KEY))):
        return False
    fields, was_cut = read_fields(raw, find_header_block(raw))
    if was_cut or _has_additions(fields):
        return False
    sent = dict(fields).get(_NAME, b"").strip()
    # Mailboxes still hold digests whose signature also covers their Date and Message-ID.
    accepted = signature(key, raw), _signed_identity(key, raw)
    return any(hmac.compare_digest(sent, each.encode()) for each in accepted)


def signature(key: str, raw: bytes) -> str:
    """Sign the body and the main fields, so that a copied signature fits only the same digest.

    Relays such as Amazon SES write their own Date and Message-ID, so empty ones are signed.
    """
    return _signed_identity(key, b"Date:\nMessage-ID:\n" + raw[find_header_block(raw).start :])


def _signed_identity(key: str, raw: bytes) -> str:
    return hmac.new(key.encode(), b"digest " + identity_of(raw).encode(), "sha256").hexdigest()


def _has_additions(fields: list[Field]) -> bool:
    """Return whether a header has gained something that a reader would take for the digest's."""
    names = [name for name, _ in fields]
    return (
        "reply-to" in names
        or any(names.count(name) > 1 for name in _SINGLE_FIELDS)
        or any(_STRAY_LINE.search(value) for _, value in fields)
    )
