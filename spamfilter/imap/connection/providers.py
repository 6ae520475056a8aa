"""The large providers: their servers by the domain of an address, and how each lets you sign in."""

import re
from typing import NamedTuple

from spamfilter.errors import SpamFilterError


class Provider(NamedTuple):
    """A provider's IMAP server, and what it wants in place of the usual password."""

    name: str
    domains: str  # a regular expression
    host: str
    needs: str
    port: int = 993
    starttls: bool = False
    oauth: str | None = None  # a key of oauth.ENDPOINTS
    takes_password: bool = True
    takes_local_part: bool = False  # it may want the part of the address before the @

    @property
    def advice(self) -> str:
        """The sentence that says what it needs."""
        return f"{self.name} needs {self.needs}."


_COUNTRY = r"(com?\.)?[a-z]{2}"
_APP_PASSWORD = "an app password, which you make in the account's security settings"
_SWITCH = "IMAP turned on in its webmail's settings"
_CODE = f"{_SWITCH}, and the authorisation code that it then shows in place of your password"

PROVIDERS = (
    Provider(
        "Gmail",
        r"gmail\.com|googlemail\.com",
        "imap.gmail.com",
        "an app password, for which 2-Step Verification must be on, or OAuth with your client id",
        oauth="google",
    ),
    Provider(
        "Microsoft",
        rf"(outlook|hotmail|live)\.(com|{_COUNTRY})|(msn|windowslive)\.com|[\w-]+\.onmicrosoft\.com",
        "outlook.office365.com",
        f"OAuth with your client id and {_SWITCH}, and takes no password",
        oauth="microsoft",
        takes_password=False,
    ),
    Provider(
        "iCloud", r"(icloud|me|mac)\.com", "imap.mail.me.com", _APP_PASSWORD, takes_local_part=True
    ),
    Provider("Yahoo Japan", r"yahoo\.co\.jp", "imap.mail.yahoo.co.jp", _SWITCH),
    Provider(
        "Yahoo",
        rf"yahoo\.(com|{_COUNTRY})|(ymail|rocketmail|myyahoo)\.com",
        "imap.mail.yahoo.com",
        _APP_PASSWORD,
    ),
    Provider("AOL", r"(aol|aim)\.com|aol\.de", "imap.aol.com", _APP_PASSWORD),
    Provider("Fastmail", r"fastmail\.(com|fm)", "imap.fastmail.com", _APP_PASSWORD),
    Provider(
        "Proton Mail",
        r"proton\.me|protonmail\.(com|ch)|pm\.me",
        "127.0.0.1",
        "its Bridge running on the same machine as spamfilter, the password that Bridge shows, "
        "and Bridge's exported certificate in the setting imap_ca_file",
        port=1143,
        starttls=True,
    ),
    Provider(
        "GMX", r"gmx\.(net|de|at|ch|eu|biz|org|info)|(mein|e?mail)\.gmx", "imap.gmx.net", _SWITCH
    ),
    Provider(
        "GMX",
        r"gmx\.(com(\.(br|my|tr))?|co\.(uk|in)|ca|cn|es|fr|hk|ie|it|li|ph|pt|ru|se|sg|tm|tw|us)",
        "imap.gmx.com",
        _SWITCH,
    ),
    Provider("WEB.DE", r"web\.de", "imap.web.de", _SWITCH, takes_local_part=True),
    Provider(
        "T-Online",
        r"(t-online|magenta)\.de",
        "secureimap.t-online.de",
        "its password for mail programs",
    ),
    Provider("Zoho", r"zoho(mail)?\.com", "imap.zoho.com", _SWITCH),
    Provider(
        "Yandex",
        r"yandex\.(com|ru|by|kz|ua)|ya\.ru",
        "imap.yandex.com",
        f"{_SWITCH}, and {_APP_PASSWORD}",
    ),
    Provider("Mail.ru", r"(mail|inbox|list|bk)\.ru", "imap.mail.ru", _APP_PASSWORD),
    Provider("NetEase", r"163\.com", "imap.163.com", _CODE),
    Provider("NetEase", r"126\.com", "imap.126.com", _CODE),
    Provider("NetEase", r"yeah\.net", "imap.yeah.net", _CODE),
    Provider("QQ Mail", r"qq\.com|foxmail\.com", "imap.qq.com", _CODE),
)


def of_address(address: str) -> Provider:
    """Return the provider of an address, or raise an error that asks for the server."""
    _, at, domain = address.strip().lower().rpartition("@")
    for provider in PROVIDERS:
        if at and re.fullmatch(provider.domains, domain):
            return provider
    raise SpamFilterError(
        f"The IMAP server of {address.strip()[:100]!r} is not known. "
        "Give its host name too, which your provider's help pages have."
    )


def of_server(host: str, port: int) -> Provider | None:
    """Return the provider whose server this is, if it is a known one."""
    return next((p for p in PROVIDERS if (p.host, p.port) == (host, port)), None)


def advice_for(host: str, port: int) -> str:
    """Return a sentence to append to an error, on what that server's provider needs, or nothing."""
    provider = of_server(host, port)
    return f" {provider.advice}" if provider else ""
