"""Tokens for where a message's links lead."""

import re
from functools import lru_cache
from itertools import islice
from urllib.parse import unquote

from spamfilter.mail import Message
from spamfilter.mail.domains import registered_domain
from spamfilter.mail.limits import MAX_LINKS
from spamfilter.tokens.words import split_words

# A search for "://" skips through text much faster than one for a choice of schemes.
_URL_IN_TEXT = re.compile(r"""://[^\s<>"']{1,500}""")
_WWW_IN_TEXT = re.compile(r"""www\.(?<![\w/.]www\.)[^\s<>"']{1,500}""")
_URL = re.compile(r"(?:[a-z]{0,10}:)?[/\\]{2,}([^/\\?#]*@)?([\w.%-]+)(:\d)?([^\n]*)", re.IGNORECASE)
_NAMED_HOST = re.compile(r"(?<![\w.@-])(?:[\w-]{1,63}\.){1,8}[^\W\d_]{2,24}(?![\w@-])")
_NUMERIC_HOST = re.compile(r"[\d.]+|0x[\da-fx.]+")
_MAX_HOST_LENGTH = 80
_MAX_PATH_WORDS = 8


def link_tokens(message: Message) -> list[str]:
    """Return the links' hosts, the words of their paths, and signs of deceit in them."""
    urls = [link.url for link in message.links]
    urls += _URL_IN_TEXT.findall(message.text)[:MAX_LINKS]
    urls += ["//" + url for url in _WWW_IN_TEXT.findall(message.text)[:MAX_LINKS]]
    tokens: list[str] = []
    for url in islice(urls, MAX_LINKS):
        tokens += _url_tokens(url[:500])
    if any(_names_another_domain(link.url[:500], link.text) for link in message.links):
        tokens.append("link:names-another-domain")
    return tokens


@lru_cache(maxsize=4096)
def _url_tokens(url: str) -> tuple[str, ...]:
    parts = _URL.match(url.strip())
    if not parts:
        return ()
    user, host, port, path = parts.groups()
    signs = {
        "link:user-name": user,
        "link:port": port,
        "link:escaped-host": "%" in host,
        "link:numeric-host": _NUMERIC_HOST.fullmatch(host),
        "lookalike:international-host": "xn--" in host.lower() or not host.isascii(),
    }
    return (
        *(f"url:{name}" for name in host_and_parents(_plain_host(host))),
        *(f"path:{word}" for word in split_words(path)[:_MAX_PATH_WORDS]),
        *(token for token, present in signs.items() if present),
    )


def _plain_host(host: str) -> str:
    return re.sub(r"[^\w.-]", "", unquote(host).lower()).strip(".")


def host_and_parents(host: str) -> list[str]:
    """Return a.example.org, example.org and org; for an IP address, it and its networks."""
    labels = host[-_MAX_HOST_LENGTH:].split(".")
    if labels[-1].isdigit():
        return [".".join(labels[:count]) for count in range(min(len(labels), 4), 1, -1)]
    return [".".join(labels[-count:]) for count in range(min(len(labels), 4), 0, -1)]


def _names_another_domain(url: str, text: str) -> bool:
    named = "." in text and _NAMED_HOST.search(text.lower())
    parts = named and _URL.match(url.strip())
    if not named or not parts:
        return False
    shown, real = named[0].removeprefix("www."), _plain_host(parts[2])
    if f".{real}".endswith(f".{shown}"):
        return False
    domain = registered_domain(shown)
    return bool(domain) and domain != registered_domain(real)
