"""Each function reads a site setting as it was typed, or raises a ValueError with the remedy.

They do without pydantic, whose import would slow every `filter` on a site that has a setting.
"""

import json
import math
import re
from collections.abc import Callable
from contextlib import suppress
from datetime import time
from ipaddress import IPv4Network, IPv6Network, ip_network
from pathlib import Path
from typing import Any
from unicodedata import normalize

_NAME = r"[\w.-]+"
_IPV6 = r"[\da-f]*:[\da-f]*:[\da-f:.]*"


def text(value: object) -> str:
    """Return any text."""
    if not isinstance(value, str):
        raise ValueError("write it as text, in quotes")
    return value


def path(value: object) -> Path:
    """Return the path of a file or a folder."""
    return Path(text(value))


def switch(value: object) -> bool:
    """Return whether it is on."""
    typed = str(value).strip().lower()
    _matched("true|t|yes|y|on|1|false|f|no|n|off|0", typed, "write true or false")
    return typed in ("true", "t", "yes", "y", "on", "1")


def number(kind: type[float], least: float, most: float = math.inf) -> Callable[[object], float]:
    """Return a function that reads an int or a float within these limits."""

    def read(value: object) -> float:
        with suppress(ValueError):
            found = float(str(value))
            if math.isfinite(found) and least <= found <= most and kind(found) == found:
                return kind(found)
        limits = f"from {least} to {most}" if most < math.inf else f"of {least} or more"
        raise ValueError(f"write a {'whole ' if kind is int else ''}number {limits}")

    return read


def time_of_day(value: object) -> time | None:
    """Return a local time, or None for off."""
    typed = str(value).strip().lower()
    if typed in ("off", "never", "none", "false"):
        return None
    remedy = 'write a local time such as "03:00", or "off"'
    found = _matched(r"(\d\d?)(?:[:.](\d\d)(?::(\d\d))?)? ?([ap]m)?", typed, remedy)
    hour, minute, second = (int(part or 0) for part in found.groups()[:3])
    if am_or_pm := found[4]:
        if hour > 12:
            raise ValueError(remedy)
        hour = hour % 12 + (12 if am_or_pm == "pm" else 0)
    return time(hour, minute, second)


def host(value: object) -> str:
    """Return a server's name or address, which has no port."""
    remedy = 'write only the name, such as "smtp.example.org", and set smtp_port'
    return _matched(f"{_NAME}|{_IPV6}|", value, remedy)[0]


def address(value: object) -> str | None:
    """Return a mail address without its display name."""
    remedy = 'write an address, such as "spamfilter@example.org"'
    return _matched(r"(?a)\s*(?:[^<>]*<)?([\w.+'=-]+@[\w.-]+)>?\s*|", value, remedy)[1]


def url(value: object) -> str:
    """Return a web address without its final slash."""
    remedy = "write it as https://example.org or https://example.org/prefix"
    pattern = rf"(?a)https?://({_NAME}|\[{_IPV6}])(:\d+)?(/[\w.~-]*)*|"
    return _matched(pattern, value, remedy)[0].rstrip("/")


def oauth_urls(value: Any) -> dict[str, tuple[str, str]]:
    """Return each provider's two addresses, from a table or from JSON."""
    private = r"(https://|http://(localhost|127\.0\.0\.1)(:\d+)?/).*"
    with suppress(ValueError, TypeError, AttributeError):
        table = json.loads(value) if isinstance(value, str) else value
        if all(re.fullmatch(private, each) for pair in table.values() for each in pair):
            return {name: (authorize, token) for name, (authorize, token) in table.items()}
    raise ValueError(
        "give each provider two addresses that begin with https://: in the file as "
        '{microsoft = ["https://…/authorize", "https://…/token"]}, and in a variable as JSON'
    )


def web_hosts(value: object) -> list[str]:
    """Return host names, without any scheme or port."""
    remedy = 'list whole host names, such as ["mail.example.org"]'
    names = _items(value, rf"(?:\w+://)?({_NAME}?)\.?(?::\d+)?/?", remedy)
    return [name.encode("idna").decode() for name in names]


def server_names(value: object) -> list[str]:
    """Return the names of mail servers, each of which may begin with `*.`."""
    remedy = 'list server names, such as ["mx.example.net", "*.example.org"]'
    names = _items(value, r"((?:\*\.)?[\w-][\w.-]*?)\.*", remedy)
    return [name.encode("idna").decode() for name in names]


def domains(value: object) -> list[str]:
    """Return domains, without any @ before them."""
    return _items(value, f"@?({_NAME})", 'list whole domains, such as ["example.org"]')


def imap_hosts(value: object) -> list[str]:
    """Return servers, each with its port if it has one."""
    remedy = 'list servers, such as ["imap.example.org", "10.0.0.5:1993"]'
    return _items(value, rf"(?:imaps?://)?((?:{_NAME}|\[{_IPV6}])(?::\d+)?)/?", remedy)


def networks(value: object) -> list[IPv4Network | IPv6Network]:
    """Return IP networks. An address is a network of one."""
    remedy = 'list addresses or networks, such as ["127.0.0.1", "10.0.0.0/8"]'
    try:
        return list(map(ip_network, _items(value, "(.+)", remedy)))
    except ValueError:
        raise ValueError(remedy) from None


def clients(value: object) -> list[str | IPv4Network | IPv6Network]:
    """Return Unix users, by name or number, and IP networks."""
    remedy = 'list Unix users, addresses or networks, such as ["mailstore", "10.0.0.0/8"]'
    typed = " ".join(map(str, value)) if isinstance(value, list) else str(value)
    items = _items([typed.strip("[ ]")], "(.+)", remedy)  # Numbers count as text here.
    try:
        return [ip_network(item) if re.search(r"[:/]|^\d+\.", item) else item for item in items]
    except ValueError:
        raise ValueError(remedy) from None


def _items(value: Any, pattern: str, remedy: str) -> list[str]:
    """Return the pattern's first group in each item of a list, in lower case.

    The list may be one text: JSON, what a shell leaves of JSON, or items between commas or spaces.
    """
    with suppress(ValueError, TypeError):
        value = json.loads(value)
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        value = " ".join(value)
    # Brackets around the whole text are a list's, unless they hold an IPv6 address.
    found = _matched(rf"(?s)\s*\[(?!{_IPV6}])(.*)]\s*|.*", value, remedy)
    items = re.findall(r"""[^\s,;"']+""", found[0] if found[1] is None else found[1])
    return [_matched(pattern, normalize("NFC", item.lower()), remedy)[1] for item in items]


def _matched(pattern: str, value: object, remedy: str) -> re.Match[str]:
    if isinstance(value, str) and (found := re.fullmatch(pattern, value, re.IGNORECASE)):
        return found
    raise ValueError(remedy)
