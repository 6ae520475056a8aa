"""The operator's settings: SPAMFILTER_* variables first, then config.toml in the data folder."""

import os
import re
import tomllib
from datetime import time
from pathlib import Path
from typing import Annotated

import platformdirs
import webencodings
from pydantic import (
    BeforeValidator,
    Field,
    IPvAnyNetwork,
    SecretStr,
    ValidationError,
    field_validator,
)
from pydantic_settings import (
    BaseSettings,
    InitSettingsSource,
    NoDecode,
    PydanticBaseSettingsSource,
    SettingsConfigDict,
)

from spamfilter.errors import SpamFilterError
from spamfilter.terms import SiteSettings


def _home() -> Path:
    if folder := os.environ.get("SPAMFILTER_HOME"):
        return Path(folder).expanduser().absolute()
    return platformdirs.user_data_path("spamfilter")


def _file_settings() -> dict[str, object]:
    """Return what config.toml holds. Editors on Windows add a byte-order mark, or write UTF-16."""
    file = _home() / "config.toml"
    data = file.read_bytes() if file.is_file() else b""
    return tomllib.loads(webencodings.decode(data, "utf-8", errors="strict")[0])


def _items(value: object) -> object:
    """Split a list that was typed as one text, with commas or spaces."""
    return value.replace(",", " ").split() if isinstance(value, str) else value


class Config(BaseSettings):
    """The settings of the whole site."""

    model_config = SettingsConfigDict(env_prefix="SPAMFILTER_", env_ignore_empty=True)

    database: str | None = None
    lock_timeout: float = Field(default=15, gt=0, le=3600)
    workers: int | None = Field(default=None, ge=1)
    nightly_at: time | None = time(3)
    backup_folder: Path | None = None
    backups_kept: int = Field(default=7, ge=1)
    public_url: str | None = None
    allowed_hosts: Annotated[list[str], NoDecode, BeforeValidator(_items)] = []
    trusted_proxies: Annotated[list[IPvAnyNetwork], NoDecode, BeforeValidator(_items)] = []
    trusted_authserv: Annotated[list[str] | None, NoDecode] = None
    site_model: bool = False
    account_domains: Annotated[list[str], NoDecode, BeforeValidator(_items)] = []
    imap_hosts: Annotated[list[str], NoDecode, BeforeValidator(_items)] = []
    imap_ca_file: Path | None = None
    imap_newest: int = Field(default=5000, ge=0)
    imap_daily_megabytes: float = Field(default=1500, ge=0, allow_inf_nan=False)
    imap_oauth_urls: dict[str, tuple[str, str]] = {}
    imap_poll_seconds: float = Field(default=60, gt=0, le=1500)  # servers end an IDLE at 30 minutes
    imap_sign_in: str | None = None
    smtp_host: str | None = None
    smtp_port: int = Field(default=25, ge=1, le=65535)
    smtp_user: str | None = None
    smtp_password: SecretStr = SecretStr("")
    smtp_from: str | None = None
    metrics_token: SecretStr = SecretStr("")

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

    @property
    def site(self) -> SiteSettings:
        """The settings that bear on scores."""
        names = self.trusted_authserv
        return SiteSettings(None if names is None else tuple(sorted(set(names))), self.site_model)

    @field_validator("account_domains")
    @classmethod
    def _bare_domains(cls, domains: list[str]) -> list[str]:
        names = [name for typed in domains if (name := typed.strip("[]\"'@"))]  # JSON too
        if not all(re.fullmatch(r"[\w.-]+", name) for name in names):
            raise ValueError('list whole domains, such as ["example.org"]')
        return names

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

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        """Tell pydantic to read arguments first, then the environment, then config.toml."""
        return init_settings, env_settings, InitSettingsSource(cls, _file_settings())


def load_config() -> Config:
    """Read the site's settings, or raise an error that names the wrong one."""
    file = _home() / "config.toml"
    try:
        return Config()
    except ValidationError as error:
        fault = error.errors()[0]
        name = str(fault["loc"][0])
        if fault["type"] == "extra_forbidden":
            known = ", ".join(Config.model_fields)
            raise SpamFilterError(f"{file} has no setting {name!r}. Use one of: {known}.") from None
        raise SpamFilterError(
            f"The setting {name!r} is wrong: {fault['msg']}. "
            f"Correct it in {file} or in SPAMFILTER_{name.upper()}."
        ) from None
    except UnicodeDecodeError as error:
        raise SpamFilterError(f"Cannot read {file}: it is not UTF-8. Save it as UTF-8.") from error
    except (tomllib.TOMLDecodeError, OSError, ValueError) as error:
        raise SpamFilterError(f"Cannot read {file}: {error}. Correct or remove it.") from error
