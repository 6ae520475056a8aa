"""The operator's settings: SPAMFILTER_* variables first, then config.toml in the data folder."""

import os
from dataclasses import dataclass, field, fields
from datetime import time
from ipaddress import IPv4Network, IPv6Network
from pathlib import Path
from typing import Any

import platformdirs
import webencodings

from spamfilter.errors import SpamFilterError
from spamfilter.terms import SiteSettings


def setting(default: Any, **arguments: object) -> Any:
    """Return a dataclass's field with the arguments of pydantic's Field, without importing it."""
    return field(default=default, metadata=arguments)


def _home() -> Path:
    if folder := os.environ.get("SPAMFILTER_HOME"):
        return Path(folder).expanduser().absolute()
    return platformdirs.user_data_path("spamfilter")


@dataclass
class Config:
    """The settings of the whole site."""

    database: str | None = None
    lock_timeout: float = setting(15, gt=0, le=3600)
    workers: int | None = setting(None, ge=1)
    nightly_at: time | None = time(3)
    backup_folder: Path | None = None
    backups_kept: int = setting(7, ge=1)
    public_url: str | None = None
    allowed_hosts: list[str] = field(default_factory=list)
    trusted_proxies: list[IPv4Network | IPv6Network] = field(default_factory=list)
    trusted_authserv: list[str] | None = None
    site_model: bool = False
    account_domains: list[str] = field(default_factory=list)
    imap_hosts: list[str] = field(default_factory=list)
    imap_ca_file: Path | None = None
    imap_newest: int = setting(5000, ge=0)
    imap_daily_megabytes: float = setting(1500, ge=0, allow_inf_nan=False)
    imap_oauth_urls: dict[str, tuple[str, str]] = field(default_factory=dict)
    imap_poll_seconds: float = setting(60, gt=0, le=1500)  # servers end an IDLE at 30 minutes
    imap_sign_in: str | None = None
    smtp_host: str | None = None
    smtp_port: int = setting(25, ge=1, le=65535)
    smtp_user: str | None = None
    smtp_password: str = field(default="", repr=False)
    smtp_from: str | None = None
    metrics_token: str = field(default="", repr=False)

    @property
    def site(self) -> SiteSettings:
        """The settings that bear on scores."""
        names = self.trusted_authserv
        return SiteSettings(None if names is None else tuple(sorted(set(names))), self.site_model)

    @property
    def home(self) -> Path:
        """The data folder."""
        return _home()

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


def load_config() -> Config:
    """Read the site's settings, or raise an error that names the wrong one."""
    file = _home() / "config.toml"
    given, known = _file_settings(file), [each.name for each in fields(Config)]
    if unknown := [name for name in given if name not in known]:
        raise SpamFilterError(
            f"{file} has no setting {unknown[0]!r}. Use one of: {', '.join(known)}."
        )
    variables = {name.lower(): value for name, value in os.environ.items()}
    given |= {name: value for name in known if (value := variables.get(f"spamfilter_{name}"))}
    if all(name == "database" and isinstance(value, str) for name, value in given.items()):
        return Config(**given)  # which needs no check, and pydantic is slow to import
    return _checked(given, file)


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


def _checked(given: dict[str, Any], file: Path) -> Config:
    from pydantic import ValidationError

    from spamfilter.config_checks import CheckedConfig

    try:
        return Config(**vars(CheckedConfig(**given)))
    except ValidationError as error:
        fault = error.errors()[0]
        name = str(fault["loc"][0])
        raise SpamFilterError(
            f"The setting {name!r} is wrong: {fault['msg']}. "
            f"Correct it in {file} or in SPAMFILTER_{name.upper()}."
        ) from None
