"""An account's settings: how its mail is scored and kept. Those it has not set are the site's."""

import re
from collections.abc import Callable, Mapping
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator

from spamfilter.errors import UNREADABLE, DamageError, SpamFilterError
from spamfilter.store import accounts
from spamfilter.store.database import Transaction
from spamfilter.terms import DEFAULT_SITE, Engine, SiteSettings

# A change of these leaves every score as it is.
NOT_FOR_SCORES = {"retention_days", "retention_labelled", "record_days", "digest", "digest_address"}


def _alpha(default: float, engine: str) -> Any:
    return Field(
        default=default, ge=1e-9, le=1e6, description=f"smoothing (α) of the {engine} engine"
    )


class Settings(BaseModel):
    """The settings, with their defaults and limits."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    engine: Engine = Field(default=Engine.ADAPTIVE, description=", ".join(Engine))
    spam_cutoff: float = Field(
        default=0.99, ge=0.5, lt=1, description="spam at this probability or above"
    )
    ham_cutoff: float = Field(
        default=0.2, gt=0, lt=1, description="ham at this probability or below"
    )
    stemming: bool = Field(default=False, description="count English words by their stems")
    alpha_adaptive: float = _alpha(0.05, "adaptive")
    alpha_multinomial: float = _alpha(1.0, "multinomial")
    alpha_bernoulli: float = _alpha(1.0, "bernoulli")
    alpha_complement: float = _alpha(1.0, "complement")
    retention_days: int = Field(
        default=0,
        ge=0,
        le=36500,
        description="each night, erase unlabelled mail stored longer than this; 0 is off",
    )
    retention_labelled: bool = Field(
        default=False, description="let retention_days erase labelled mail too, and unlearn it"
    )
    record_days: int = Field(
        default=30, ge=0, le=36500, description="keep a record of each delivery this long; 0 is off"
    )
    digest: Literal["off", "daily", "weekly"] = Field(
        default="off", description="mail a list of what was junked or unsure: off, daily, weekly"
    )
    digest_address: str = Field(
        default="", max_length=320, description="which of the account's addresses gets the digest"
    )
    site_model: bool = Field(
        default=True, description="share labels with the site model, and be scored by it"
    )

    @field_validator("retention_days", "record_days", mode="before")
    @classmethod
    def _days_as_typed(cls, days: object) -> object:
        if not isinstance(days, str):
            return days
        return 0 if days in ("", "off", "never", "none") else re.sub(r"\s*d(ays?)?$", "", days)

    @model_validator(mode="after")
    def _cutoffs_in_order(self) -> Self:
        if self.ham_cutoff > self.spam_cutoff:
            raise ValueError(_out_of_order(str))
        return self

    @property
    def alpha(self) -> float:
        """The smoothing of the current engine."""
        return float(getattr(self, f"alpha_{self.engine}"))

    def with_engine(self, name: str | None) -> Self:
        """Return these settings with another engine, if one is named."""
        return self if name is None else self.model_copy(update={"engine": Engine.parse(name)})

    def field_named(self, name: str) -> str:
        """Return the setting that a person means. `alpha` alone is the current engine's."""
        field = name.strip().lower().replace("-", "_").replace(".", "_")
        if field == "alpha":
            return f"alpha_{self.engine}"
        if field not in Settings.model_fields:
            known = ", ".join(setting_names(DEFAULT_SITE))
            raise SpamFilterError(f"There is no setting {name!r}. Use one of: {known}.")
        return field

    def changed(
        self, changes: Mapping[str, object], title: Callable[[str], str] = str
    ) -> "Settings":
        """Return a copy with these changes, whose values may be text as people type it.

        `title` gives a door's own name for a setting, for errors.
        """
        values = self.model_dump(exclude_unset=True)
        for name, value in changes.items():
            values[self.field_named(name)] = _as_meant(value) if isinstance(value, str) else value
        try:
            return Settings.model_validate(values)
        except ValidationError as error:
            fault = error.errors()[0]
            reason = fault["msg"].removeprefix("Value error, ").replace("Input should", "it must")
            if fault["type"] == "float_parsing":
                reason = "write it as a number, such as 0.95"
            if reason == _out_of_order(str):
                reason = _out_of_order(title)
            what = "set that"
            if fault["loc"]:
                what = f"set {title(str(fault['loc'][0]))} to {fault['input']!r}"
            raise SpamFilterError(f"Cannot {what}: {reason}.") from None


def setting_names(site: SiteSettings) -> list[str]:
    """Return the settings to show. Without a site model, there is none to opt out of."""
    return [name for name in Settings.model_fields if site.site_model or name != "site_model"]


def _out_of_order(title: Callable[[str], str]) -> str:
    return f"{title('ham_cutoff')} must not be above {title('spam_cutoff')}"


def _as_meant(typed: str) -> str:
    """Return a typed value as pydantic reads it: lower case, a decimal point, no per cent sign.

    1,000 is ambiguous, so it is left to be refused.
    """
    plain = re.sub(r"^0*,|,(?=\d{1,2}\b)", ".", typed.strip().lower())
    return re.sub(r" ?%$", "e-2", plain)


def with_changes(
    inherited: Mapping[str, object], own: Mapping[str, object], changes: Mapping[str, object]
) -> dict[str, Any]:
    """Return one's own settings after these changes, as they are stored. None takes one away."""
    current = Settings.model_validate({**inherited, **own})
    by_field = {current.field_named(name): value for name, value in changes.items()}
    given = {name: value for name, value in {**own, **by_field}.items() if value is not None}
    return Settings().changed({**inherited, **given}).model_dump(include=set(given))


def load_settings(tx: Transaction) -> Settings:
    """Return the account's settings."""
    try:
        inherited, own = accounts.setting_layers(tx)
        stored = inherited | own
        if stored.keys() <= Settings.model_fields.keys():
            return Settings.model_validate(stored)
    except UNREADABLE:
        pass
    raise DamageError(
        "The account's settings in the store are damaged. Run `spamfilter repair`, which keeps "
        "those that it can read."
    )
