"""Tokens for how a message is built."""

from spamfilter.mail import Message
from spamfilter.tokens.words import split_words

_MAX_NAME_WORDS = 8


def part_tokens(message: Message) -> list[str]:
    """Return each part's type, charset and transfer encoding."""
    # Plain text has no header, and its stamped copy has only a verdict.
    if all(name.startswith("x-spam-") for name, _ in message.fields):
        return []
    tokens = []
    for part in message.parts:
        tokens.append(f"type:{part.content_type[:80]}")
        if part.charset:
            tokens.append(f"charset:{part.charset}")
        if part.encoding:
            tokens.append(f"encoding:{part.encoding}")
    for charset in message.detected_charsets:
        tokens += "charset:undeclared", f"charset:undeclared-{charset}"
    return tokens


def attachment_tokens(message: Message) -> list[str]:
    """Return each attachment's type and extension, the words of its name, and any problem."""
    tokens = []
    for attachment in message.attachments:
        tokens.append(f"attachment:{attachment.content_type[:80]}")
        stem, dot, extension = attachment.name[-200:].rpartition(".")
        if dot:
            tokens += [f"attachment:.{word}" for word in split_words(extension)[:1]]
        words = split_words(stem if dot else extension)
        tokens += [f"attachment:{word}" for word in words[:_MAX_NAME_WORDS]]
    return tokens + [f"file:{file.problem}" for file in message.files if file.problem]


def limit_tokens(message: Message) -> list[str]:
    """Return a token for each limit that the message went past."""
    return [f"limit:{name}" for name in message.limits_passed]
