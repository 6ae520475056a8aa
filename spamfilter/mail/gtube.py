"""GTUBE, the standard string with which an operator tests that spam reaches the Junk folder."""

import re

from spamfilter.mail.bounces import is_bounce
from spamfilter.mail.message import Message

GTUBE = "XJS*C4JDBQADN1.NSBN3*2IDNEN*GTUBE-STANDARD-ANTI-UBE-TEST-EMAIL*C.34X"

_QUOTED_LINE = re.compile(r"(?m)^[ \t]{0,8}>.*")
_QUOTED_BELOW = re.compile(r"(?i)-- ?(?:original|forwarded) message|begin forwarded message")


def has_gtube(message: Message) -> bool:
    """Return whether the string is in the message's own text or subject, exactly as it is spelled.

    A reply, a forward or a bounce only quotes it, and mail programs mark quotations in many ways.
    """
    if GTUBE not in message.text and GTUBE not in message.subject:
        return False
    has_attached_mail = any(part.content_type == "message/rfc822" for part in message.parts)
    if message.is_reply or message.forwarded_subject or has_attached_mail or is_bounce(message):
        return False
    own = _QUOTED_LINE.sub("", _QUOTED_BELOW.split(message.text, 1)[0])
    return GTUBE in own or GTUBE in message.subject
