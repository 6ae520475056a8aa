"""Bytes in, a readable message out."""

from spamfilter.mail.attached import original_of
from spamfilter.mail.body import Attachment
from spamfilter.mail.identity import identity_of
from spamfilter.mail.limits import MAX_MESSAGE_BYTES
from spamfilter.mail.message import Message, from_text, parse

__all__ = [
    "MAX_MESSAGE_BYTES",
    "Attachment",
    "Message",
    "from_text",
    "identity_of",
    "original_of",
    "parse",
]
