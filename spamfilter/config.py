"""The operator's settings: SPAMFILTER_* variables first, then config.toml in the data folder."""

import os
import tomllib
from pathlib import Path

import platformdirs
from pydantic import Field, ValidationError
from pydantic_settings import (
    BaseSettings,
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


class Config(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="SPAMFILTER_", env_ignore_empty=True)

    database: str | None = None
    lock_timeout: float = Field(default=15, gt=0, le=3600)
    workers: int | None = Field(default=None, ge=1)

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
