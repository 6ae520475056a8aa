"""GTUBE, the standard string with which an operator tests that spam reaches the Junk folder."""

from spamfilter.mail.message import Message

GTUBE = "XJS*C4JDBQADN1.NSBN3*2IDNEN*GTUBE-STANDARD-ANTI-UBE-TEST-EMAIL*C.34X"


def has_gtube(message: Message) -> bool:
    """Return whether the string is in the message's text or subject, exactly as it is spelled."""
    return GTUBE in message.text or GTUBE in message.subject
