"""How the operator's settings are read as typed, and which values are refused."""

import json
import re
from dataclasses import field
from datetime import time

from pydantic import IPvAnyNetwork, field_validator
from pydantic.dataclasses import dataclass

from spamfilter.config import Config


@dataclass
class CheckedConfig(Config):
    """A Config that converts the values it is given, or raises pydantic's ValidationError."""

    trusted_proxies: list[IPvAnyNetwork] = field(default_factory=list)

    @field_validator(
        "allowed_hosts", "trusted_proxies", "account_domains", "imap_hosts", mode="before"
    )
    @classmethod
    def _items(cls, value: object) -> object:
        """Split a list that was typed as one text, with commas or spaces."""
        return value.replace(",", " ").split() if isinstance(value, str) else value

    @field_validator("imap_oauth_urls", mode="before")
    @classmethod
    def _from_json(cls, value: object) -> object:
        return json.loads(value) if isinstance(value, str) else value

    @field_validator("smtp_host")
    @classmethod
    def _host_alone(cls, host: str | None) -> str | None:
        if host and not re.fullmatch(r"[\w.-]+|[\da-f]*:[\da-f]*:[\da-f:]+", host, re.I):
            raise ValueError('write only the name, such as "smtp.example.org", and set smtp_port')
        return host

    @field_validator("smtp_from")
    @classmethod
    def _bare_address(cls, typed: str | None) -> str | None:
        found = re.fullmatch(r"(?:[^<>]*<)?([\w.+'=-]+@[\w.-]+)>?", (typed or "").strip(), re.A)
        if typed and not found:
            raise ValueError('write an address, such as "spamfilter@example.org"')
        return found[1] if found else None

    @field_validator("nightly_at", mode="before")
    @classmethod
    def _time_of_day(cls, value: object) -> time | None:
        typed = str(value).strip().lower()
        if typed in ("off", "never", "none", "false"):
            return None
        found = re.fullmatch(r"(\d\d?)(?:[:.](\d\d)(?::(\d\d))?)? ?([ap]m)?", typed)
        hour, minute, second, am_or_pm = found.groups() if found else ("", "", "", "")
        if not found or (am_or_pm and int(hour) > 12):
            raise ValueError('write a local time such as "03:00", or "off"')
        hours = int(hour)
        if am_or_pm:
            hours = hours % 12 + (12 if am_or_pm == "pm" else 0)
        return time(hours, int(minute or 0), int(second or 0))

    @field_validator("public_url")
    @classmethod
    def _whole_url(cls, url: str | None) -> str | None:
        if url and not re.fullmatch(
            r"https?://([\w.-]+|\[[\da-f:]+])(:\d+)?(/[\w.~-]*)*", url, re.I | re.A
        ):
            raise ValueError("write it as https://example.org or https://example.org/prefix")
        return url and url.rstrip("/")

    @field_validator("imap_oauth_urls")
    @classmethod
    def _private_urls(cls, urls: dict[str, tuple[str, str]]) -> dict[str, tuple[str, str]]:
        private = r"https://|http://(localhost|127\.0\.0\.1)(:\d+)?/"
        if not all(re.match(private, url) for pair in urls.values() for url in pair):
            raise ValueError("begin each address with https://")
        return urls

    @field_validator("allowed_hosts")
    @classmethod
    def _bare_names(cls, hosts: list[str]) -> list[str]:
        names = [re.sub(r"^\w+://|\.?(:\d+)?/?$", "", host.lower()) for host in hosts]
        if not all(re.fullmatch(r"[\w.-]+", name) for name in names):
            raise ValueError("list whole host names, such as mail.example.org")
        return [name.encode("idna").decode() for name in names]

    @field_validator("trusted_authserv", mode="before")
    @classmethod
    def _server_names(cls, value: object) -> object:
        """Read a list, or one text in JSON or with commas."""
        if not isinstance(value, str | list):
            return value
        typed = value if isinstance(value, str) else " ".join(map(str, value))
        names = [name.rstrip(".") for name in re.findall(r"""[^][\s,;"']+""", typed.lower())]
        if not all(re.fullmatch(r"(\*\.)?[\w-][\w.-]*", name) for name in names):
            raise ValueError('list server names, such as ["mx.example.net", "*.example.org"]')
        return [name.encode("idna").decode() for name in names]

    @field_validator("account_domains")
    @classmethod
    def _bare_domains(cls, domains: list[str]) -> list[str]:
        names = [name for typed in domains if (name := typed.strip("[]\"'@"))]  # JSON too
        if not all(re.fullmatch(r"[\w.-]+", name) for name in names):
            raise ValueError('list whole domains, such as ["example.org"]')
        return names
