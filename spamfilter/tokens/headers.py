"""Tokens from an allow-list of header fields. Others may hold a verdict on the message."""

import re
from functools import lru_cache
from itertools import chain, pairwise

from spamfilter.mail import Message
from spamfilter.mail.authentication import STRICT_POLICY, findings, results_of
from spamfilter.mail.direction import in_reading_order
from spamfilter.tokens.links import host_and_parents
from spamfilter.tokens.words import split_words

_WORD_FIELDS = ("from", "reply-to", "organization", "x-mailer", "user-agent")
# Fields that the sender's program or a mailing list writes, never the receiving side.
_LAYOUT_FIELDS = frozenset(
    """
    from to cc reply-to sender subject date message-id in-reply-to references organization
    mime-version content-type content-transfer-encoding content-disposition content-language
    user-agent x-mailer x-mimeole x-accept-language x-priority x-msmail-priority importance
    thread-index thread-topic precedence list-id list-unsubscribe list-post errors-to
    """.split()  # noqa: SIM905
)
_MAX_LAYOUT_FIELDS = 40
_MAX_RECIPIENTS = 10
_ADDRESS = re.compile(r"(?<![\w.+-])[\w.+-]{1,64}@[\w.-]{1,80}")
_MAX_WORDS = 30
_MAX_HOPS = 10
_HOST = re.compile(rb"(?<![\w.-])[a-z0-9-]{1,63}(?:\.[a-z0-9-]{1,63}){1,8}")
_DOT = ord(".")


def word_tokens(message: Message) -> list[str]:
    """Return the words of the fields that name the sender and the sender's program."""
    tokens: list[str] = []
    for name in _WORD_FIELDS:
        if value := message.header(name):
            tokens += _field_tokens(name, value[:500])
    return tokens


@lru_cache(maxsize=4096)
def _field_tokens(name: str, value: str) -> tuple[str, ...]:
    return tuple(f"{name}:{word}" for word in split_words(in_reading_order(value))[:_MAX_WORDS])


def address_tokens(message: Message) -> list[str]:
    """Return whole addresses, so that each sender and each alias of the reader has a history."""
    recipients = f"{message.header('to')[:500]} {message.header('cc')[:500]}".lower()
    tokens = [f"to:{address}" for address in _ADDRESS.findall(recipients)[:_MAX_RECIPIENTS]]
    if sender := _ADDRESS.search(message.sender_address):
        tokens += [f"from:{sender[0]}", f"from:@{sender[0].partition('@')[2]}"]
    return tokens


def layout_tokens(message: Message) -> list[str]:
    """Return which fields there are, in what order: the signature of the sending program."""
    names = [name for name, _ in message.fields if name in _LAYOUT_FIELDS][:_MAX_LAYOUT_FIELDS]
    return [
        *map("header:".__add__, names),
        *(f"header:{one} {other}" for one, other in pairwise(names)),
    ]


def received_tokens(message: Message) -> list[str]:
    """Return the hosts and networks that relayed the message."""
    hops = [value[:1000] for name, value in message.fields if name == "received"][:_MAX_HOPS]
    # So that the slow search sees few words, and most of those only once.
    dotted = [word for word in b" ".join(hops).lower().split() if _DOT in word]
    return list(chain.from_iterable(map(_relay_tokens, dotted)))


@lru_cache(maxsize=8192)
def _relay_tokens(word: bytes) -> tuple[str, ...]:
    hosts = map(bytes.decode, _HOST.findall(word))
    return tuple(f"received:{name}" for host in hosts for name in host_and_parents(host))


def authentication_tokens(message: Message, trusted_servers: tuple[str, ...]) -> list[str]:
    """Return what trusted servers found of SPF, DKIM and DMARC. Any other header may be forged."""
    if not trusted_servers:
        return []
    said = findings(results_of(message), trusted_servers) - {"", STRICT_POLICY}
    found = {finding.replace(":", "=") for finding in said}
    overruled = {finding.replace("=fail", "=pass") for finding in found if "=fail" in finding}
    return [f"auth:{finding}" for finding in sorted(found - overruled)]
