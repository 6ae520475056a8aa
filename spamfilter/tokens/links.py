"""Tokens for where a message's links lead."""

import re
from functools import lru_cache
from itertools import islice
from urllib.parse import unquote

from spamfilter.mail import Message
from spamfilter.mail.domains import ascii_domain, registered_domain
from spamfilter.mail.limits import MAX_LINKS
from spamfilter.tokens.redirects import redirect_targets
from spamfilter.tokens.words import split_words

# A search for "://" skips through text much faster than one for a choice of schemes.
_URL_IN_TEXT = re.compile(r"""://[^\s<>"']{1,500}""")
_WWW_IN_TEXT = re.compile(r"""www\.(?<![\w/.]www\.)[^\s<>"']{1,500}""")
# Many scripts write vowels as marks, which are no word characters to Python.
_MARKS = r"\u0300-\u036f\u0900-\u0963\u0966-\u0eff\u1000-\u1049\u1780-\u17d3"
_URL = re.compile(
    rf"(?i)(?:[a-z]{{0,10}}:)?[/\\]{{2,}}([^/\\?#]*@)?([\w{_MARKS}.%-]+)(:\d)?([^\n]*)"
)
_NAMED_HOST = re.compile(
    rf"(?<![\w{_MARKS}.@-])(?:[\w{_MARKS}-]{{1,63}}\.){{1,8}}"
    rf"(?:xn--[a-z0-9-]{{1,59}}|[a-z]{{2,24}}(?![a-z0-9@-])|(?:[^\W\d_]|[{_MARKS}]){{2,24}}(?![\w@-]))"
)
# Chinese and Japanese put no space before a name.
_AFTER_UNSPACED = re.compile(r".*[\u3041-\u9fff](?=[a-z0-9][a-z0-9.-]*\Z)")
_NUMERIC_HOST = re.compile(r"[\d.]+|0x[\da-fx.]+")
# Browsers pass over these, and read "http:example.org" as a whole address.
_IGNORED_IN_URL = re.compile(r"[\t\r\n]")
_FEW_SLASHES = re.compile(r"(?i)https?:[/\\]?(?=\w)")
_BARE_HOST = re.compile(r"((?:[\w-]{1,63}\.){1,8}[\w-]{1,24})(?::\d+)?(?:[/\\?#]|\Z)")
_NOT_IN_A_HOST = re.compile(r"[^\w.-]")
_MAX_URL_LENGTH = 1000
_MAX_HOST_LENGTH = 80
_MAX_PATH_WORDS = 8


def link_tokens(message: Message) -> list[str]:
    """Return the links' hosts, the words of their paths, and signs of deceit in them."""
    urls = [link.url for link in message.links]
    urls += _URL_IN_TEXT.findall(message.text)[:MAX_LINKS]
    urls += ["//" + url for url in _WWW_IN_TEXT.findall(message.text)[:MAX_LINKS]]
    tokens: list[str] = []
    for url in islice(urls, MAX_LINKS):
        tokens += _url_tokens(url[:_MAX_URL_LENGTH])
    if any(_names_another_domain(link.url[:_MAX_URL_LENGTH], link.text) for link in message.links):
        tokens.append("link:names-another-domain")
    return tokens


@lru_cache(maxsize=4096)
def _url_tokens(url: str) -> tuple[str, ...]:
    hops = _hops(url)
    return sum(map(_hop_tokens, hops), ("link:redirect",) if len(hops) > 1 else ())


def _hops(url: str) -> list[re.Match[str]]:
    """Return the parts of the address, and of each one that it says it will lead on to."""
    if not (first := _URL.match(_absolute(url))):
        return []
    return [first, *filter(None, map(_URL.match, redirect_targets(first[4])))]


def _absolute(url: str) -> str:
    """Return the address as mail programs follow it, who take "example.org/a" for a site."""
    url = (url if url.isprintable() else _IGNORED_IN_URL.sub("", url)).strip()
    if "//" in url[:8]:
        return url
    if scheme := _FEW_SLASHES.match(url):
        return f"//{url[scheme.end() :]}"
    bare = _BARE_HOST.match(url)
    return f"//{url}" if bare and _is_host(bare[1].lower()) else url


def _is_host(name: str) -> bool:
    """Return whether it is a host's name, and not a file's such as "index.html"."""
    is_address = name.count(".") == 3 and _NUMERIC_HOST.fullmatch(name)
    return bool(name.startswith("www.") or is_address or registered_domain(name))


def _hop_tokens(parts: re.Match[str]) -> tuple[str, ...]:
    user, host, port, path = parts.groups()
    words = split_words(path[:500])[:_MAX_PATH_WORDS]
    return (*_host_tokens(host, bool(user), bool(port)), *[f"path:{word}" for word in words])


@lru_cache(maxsize=4096)
def _host_tokens(host: str, user: bool, port: bool) -> tuple[str, ...]:
    signs = {
        "link:user-name": user,
        "link:port": port,
        "link:escaped-host": "%" in host,
        "link:numeric-host": _NUMERIC_HOST.fullmatch(host),
        "lookalike:international-host": "xn--" in host.lower() or not host.isascii(),
    }
    return (
        *(f"url:{name}" for name in host_and_parents(_plain_host(host))),
        *(token for token, present in signs.items() if present),
    )


def _plain_host(host: str) -> str:
    host = _NOT_IN_A_HOST.sub("", unquote(host)) if "%" in host else host
    return ascii_domain(host.lower().strip("."))


def host_and_parents(host: str) -> list[str]:
    """Return a.example.org, example.org and org; for an IP address, it and its networks."""
    labels = host[-_MAX_HOST_LENGTH:].split(".")
    if labels[-1].isdigit():
        return [".".join(labels[:count]) for count in range(min(len(labels), 4), 1, -1)]
    return [".".join(labels[-count:]) for count in range(min(len(labels), 4), 0, -1)]


def _names_another_domain(url: str, text: str) -> bool:
    named = "." in text and _NAMED_HOST.search(text.lower())
    if not named:
        return False
    names = named[0], _AFTER_UNSPACED.sub("", named[0])
    spellings = [ascii_domain(name.removeprefix("www.")) for name in names]
    hosts = [_plain_host(hop[2]) for hop in _hops(url)]
    if not hosts or any(f".{host}".endswith(f".{name}") for host in hosts for name in spellings):
        return False
    domain = registered_domain(spellings[-1])
    return bool(domain) and domain not in map(registered_domain, hosts)
