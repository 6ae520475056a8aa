"""The operator's settings: SPAMFILTER_* variables first, then config.toml in the data folder."""

import os
from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, field, fields
from datetime import time
from ipaddress import IPv4Network, IPv6Network
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import platformdirs
import webencodings

from spamfilter import config_checks as checks
from spamfilter.errors import SpamFilterError
from spamfilter.terms import SiteSettings

if TYPE_CHECKING:
    import ssl


def _setting(read: Callable[[object], object], default: Any = None, *, secret: bool = False) -> Any:
    """Return a field, with the function that reads its value from the file or the environment."""
    return field(default_factory=lambda: copy(default), repr=not secret, metadata={"read": read})


@dataclass
class Config:
    """The settings of the whole site."""

    database: str | None = _setting(checks.text)
    lock_timeout: float = _setting(checks.number(float, 0.001, 3600), 15)
    workers: int | None = _setting(checks.number(int, 1))
    nightly_at: time | None = _setting(checks.time_of_day, time(3))
    backup_folder: Path | None = _setting(checks.path)
    backups_kept: int = _setting(checks.number(int, 1), 7)
    public_url: str | None = _setting(checks.url)
    allowed_hosts: list[str] = _setting(checks.web_hosts, [])
    trusted_proxies: list[IPv4Network | IPv6Network] = _setting(checks.networks, [])
    trusted_authserv: list[str] | None = _setting(checks.server_names)
    site_model: bool = _setting(checks.switch, False)
    account_domains: list[str] = _setting(checks.domains, [])
    trusted_clients: list[str | IPv4Network | IPv6Network] = _setting(checks.clients, [])
    imap_hosts: list[str] = _setting(checks.imap_hosts, [])
    imap_ca_file: Path | None = _setting(checks.path)
    imap_newest: int = _setting(checks.number(int, 0), 5000)
    imap_daily_megabytes: float = _setting(checks.number(float, 0), 1500)
    imap_oauth_urls: dict[str, tuple[str, str]] = _setting(checks.oauth_urls, {})
    # Servers end an IDLE at 30 minutes.
    imap_poll_seconds: float = _setting(checks.number(float, 0.001, 1500), 60)
    imap_sign_in: str | None = _setting(checks.text)
    smtp_host: str | None = _setting(checks.host)
    smtp_port: int = _setting(checks.number(int, 1, 65535), 25)
    smtp_user: str | None = _setting(checks.text)
    smtp_password: str = _setting(checks.text, "", secret=True)
    smtp_from: str | None = _setting(checks.address)
    smtp_ca_file: Path | None = _setting(checks.path)
    metrics_token: str = _setting(checks.text, "", secret=True)

    @property
    def site(self) -> SiteSettings:
        """The settings that bear on scores."""
        names = self.trusted_authserv
        return SiteSettings(None if names is None else tuple(sorted(set(names))), self.site_model)

    @property
    def home(self) -> Path:
        """The data folder."""
        if folder := os.environ.get("SPAMFILTER_HOME"):
            return Path(folder).expanduser().absolute()
        return platformdirs.user_data_path("spamfilter")

    def make_home(self) -> Path:
        """Return the data folder, made for its owner alone if it is new."""
        try:
            self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise SpamFilterError(
                f"Cannot make the data folder {self.home}: {error.strerror}. "
                "Set SPAMFILTER_HOME to a folder that you can write to."
            ) from error
        return self.home

    def tls_context(self, setting: Literal["imap_ca_file", "smtp_ca_file"]) -> "ssl.SSLContext":
        """Return a context that verifies a server by the system's CAs, and those in that file."""
        import ssl  # most commands start faster without it

        context = ssl.create_default_context()
        if ca_file := getattr(self, setting):
            file = self.home / ca_file.expanduser()
            try:
                context.load_verify_locations(file)
            except OSError:
                raise SpamFilterError(
                    f"No certificate can be read from {file}. Set {setting} to a PEM file."
                ) from None
            # Python 3.13 would refuse a CA that a plain `openssl req -x509` made.
            context.verify_flags &= ~ssl.VERIFY_X509_STRICT
            context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
        return context


def load_config() -> Config:
    """Read the site's settings, or raise an error that names the wrong one."""
    file = Config().home / "config.toml"
    given, known = _file_settings(file), {each.name: each for each in fields(Config)}
    if unknown := [name for name in given if name not in known]:
        raise SpamFilterError(
            f"{file} has no setting {unknown[0]!r}. Use one of: {', '.join(known)}."
        )
    variables = {name.lower(): value for name, value in os.environ.items()}
    given |= {name: value for name in known if (value := variables.get(f"spamfilter_{name}"))}
    for name, value in given.items():
        try:
            given[name] = known[name].metadata["read"](value)
        except ValueError as error:
            raise SpamFilterError(
                f"The setting {name!r} is wrong: {error}. "
                f"Correct it in {file} or in SPAMFILTER_{name.upper()}."
            ) from None
    return Config(**given)


def _file_settings(file: Path) -> dict[str, Any]:
    """Return what config.toml holds. Editors on Windows add a byte-order mark, or write UTF-16."""
    try:
        if not file.is_file():
            return {}
        import tomllib

        text, _ = webencodings.decode(file.read_bytes(), "utf-8", errors="strict")
        return {name.lower(): value for name, value in tomllib.loads(text).items()}
    except UnicodeDecodeError as error:
        raise SpamFilterError(f"Cannot read {file}: it is not UTF-8. Save it as UTF-8.") from error
    except (OSError, ValueError) as error:
        raise SpamFilterError(f"Cannot read {file}: {error}. Correct or remove it.") from error
