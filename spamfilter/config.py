"""The operator's settings: SPAMFILTER_* variables first, then config.toml in the data folder."""

import os
import re
import tomllib
from datetime import time
from pathlib import Path
from typing import Annotated

import platformdirs
from pydantic import BeforeValidator, Field, IPvAnyNetwork, ValidationError, field_validator
from pydantic_settings import (
    BaseSettings,
    NoDecode,
    PydanticBaseSettingsSource,
    SettingsConfigDict,
    TomlConfigSettingsSource,
)

from spamfilter.errors import SpamFilterError


def _home() -> Path:
    chosen = os.environ.get("SPAMFILTER_HOME")
    return (
        Path(chosen).expanduser().absolute()
        if chosen
        else platformdirs.user_data_path("spamfilter")
    )


def _items(value: object) -> object:
    """A list may be typed as one text, with commas or spaces."""
    return value.replace(",", " ").split() if isinstance(value, str) else value


class Config(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="SPAMFILTER_", env_ignore_empty=True)

    database: str | None = None
    lock_timeout: float = Field(default=15, gt=0, le=3600)
    workers: int | None = Field(default=None, ge=1)
    nightly_at: time | None = time(3)
    public_url: str | None = None
    allowed_hosts: Annotated[list[str], NoDecode, BeforeValidator(_items)] = []
    trusted_proxies: Annotated[list[IPvAnyNetwork], NoDecode, BeforeValidator(_items)] = []
    imap_hosts: Annotated[list[str], NoDecode, BeforeValidator(_items)] = []
    imap_ca_file: Path | None = None
    imap_newest: int = Field(default=5000, ge=0)
    imap_poll_seconds: float = Field(default=60, gt=0, le=1500)  # servers end an IDLE at 30 minutes

    @field_validator("nightly_at", mode="before")
    @classmethod
    def _time_of_day(cls, value: object) -> time | None:
        typed = str(value).strip().lower()
        if typed in ("off", "never", "none", "false"):
            return None
        found = re.fullmatch(r"(\d\d?)(?:[:.](\d\d)(?::(\d\d))?)? ?([ap]m)?", typed)
        if not found or (found[4] and int(found[1]) > 12):
            raise ValueError('write a local time such as "03:00", or "off"')
        hour = int(found[1]) % 12 + 12 * (found[4] == "pm") if found[4] else int(found[1])
        return time(hour, int(found[2] or 0), int(found[3] or 0))

    @field_validator("public_url")
    @classmethod
    def _whole_url(cls, url: str | None) -> str | None:
        if url and not re.fullmatch(
            r"https?://([\w.-]+|\[[\da-f:]+])(:\d+)?(/[\w.~-]*)*", url, re.I | re.A
        ):
            raise ValueError("write it as https://example.org or https://example.org/prefix")
        return url and url.rstrip("/")

    @field_validator("allowed_hosts")
    @classmethod
    def _bare_names(cls, hosts: list[str]) -> list[str]:
        names = [re.sub(r"^\w+://|\.?(:\d+)?/?$", "", host.lower()) for host in hosts]
        if not all(re.fullmatch(r"[\w.-]+", name) for name in names):
            raise ValueError("list whole host names, such as mail.example.org")
        return [name.encode("idna").decode() for name in names]

    @property
    def home(self) -> Path:
        return _home()

    def make_home(self) -> Path:
        """The data folder, made for its owner alone if it is new."""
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
        return init_settings, env_settings, TomlConfigSettingsSource(cls, _home() / "config.toml")


def load_config() -> Config:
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
    except (tomllib.TOMLDecodeError, OSError, ValueError) as error:
        raise SpamFilterError(f"Cannot read {file}: {error}. Correct or remove it.") from error
