"""Tokens from an allow-list of header fields. Others may hold a verdict on the message."""

import re
from functools import lru_cache

from spamfilter.mail import Message
from spamfilter.tokens.links import host_and_parents
from spamfilter.tokens.words import split_words

_WORD_FIELDS = (
    "from",
    "to",
    "cc",
    "reply-to",
    "sender",
    "return-path",
    "list-id",
    "organization",
    "x-mailer",
    "user-agent",
    "x-priority",
    "precedence",
)
_MAX_WORDS = 30
_MAX_HOPS = 10
_HOST = re.compile(rb"(?<![\w.-])[a-z0-9-]{1,63}(?:\.[a-z0-9-]{1,63}){1,8}")
_COMMENT_OR_QUOTED = re.compile(r'\([^()]*\)|"[^"]*"')
_RESULT = re.compile(r"(?:^|;)\s*(spf|dkim|dmarc)\s*=\s*([a-z]{1,12})")


def header_tokens(message: Message) -> list[str]:
    tokens: list[str] = []
    for name in _WORD_FIELDS:
        if value := message.header(name):
            tokens += _field_tokens(name, value[:500])
    return tokens


@lru_cache(maxsize=4096)
def _field_tokens(name: str, value: str) -> tuple[str, ...]:
    return tuple(f"{name}:{word}" for word in split_words(value)[:_MAX_WORDS])


def received_tokens(message: Message) -> list[str]:
    hops = [value[:1000] for name, value in message.fields if name == "received"][:_MAX_HOPS]
    tokens: list[str] = []
    for host in _HOST.findall(b" ".join(hops).lower()):
        tokens += _relay_tokens(host)
    return tokens


@lru_cache(maxsize=4096)
def _relay_tokens(host: bytes) -> tuple[str, ...]:
    return tuple(f"received:{name}" for name in host_and_parents(host.decode()))


def authentication_tokens(message: Message) -> list[str]:
    """Only the topmost results were written by the reader's own server."""
    results = _COMMENT_OR_QUOTED.sub("", message.header("authentication-results").lower())
    return [f"auth:{method}={result}" for method, result in _RESULT.findall(results)]
