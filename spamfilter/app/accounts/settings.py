"""An account's settings: how its mail is scored and kept. Those it has not set are the site's."""

import dataclasses
import operator
import re
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, fields, replace
from functools import cache
from typing import Any, ClassVar, Literal, Self

from spamfilter.errors import UNREADABLE, DamageError, SpamFilterError
from spamfilter.store import accounts
from spamfilter.store.database import Transaction
from spamfilter.terms import DEFAULT_SITE, Engine, SiteSettings

# A change of these leaves every score as it is.
NOT_FOR_SCORES = {"retention_days", "retention_labelled", "record_days", "digest", "digest_address"}


def setting(default: Any, **arguments: object) -> Any:
    """Return a dataclass's field with the arguments of pydantic's Field, without importing it."""
    return dataclasses.field(default=default, metadata=arguments)


def _alpha(default: float, engine: str) -> Any:
    return setting(default, ge=1e-9, le=1e6, description=f"smoothing (α) of the {engine} engine")


@dataclass(frozen=True)
class Settings:
    """The settings, with their defaults and limits. `changed` and `load_settings` check those."""

    __pydantic_config__: ClassVar = {"allow_inf_nan": False, "extra": "forbid"}

    engine: Engine = setting(Engine.ADAPTIVE, description=", ".join(Engine))
    spam_cutoff: float = setting(
        0.99, ge=0.5, lt=1, description="spam at this probability or above"
    )
    ham_cutoff: float = setting(0.2, gt=0, lt=1, description="ham at this probability or below")
    stemming: bool = setting(False, description="count English words by their stems")
    alpha_adaptive: float = _alpha(0.05, "adaptive")
    alpha_multinomial: float = _alpha(1.0, "multinomial")
    alpha_bernoulli: float = _alpha(1.0, "bernoulli")
    alpha_complement: float = _alpha(1.0, "complement")
    retention_days: int = setting(
        0,
        ge=0,
        le=36500,
        description="each night, erase unlabelled mail stored longer than this; 0 is off",
    )
    retention_labelled: bool = setting(
        False, description="let retention_days erase labelled mail too, and unlearn it"
    )
    record_days: int = setting(
        30, ge=0, le=36500, description="keep a record of each delivery this long; 0 is off"
    )
    digest: Literal["off", "daily", "weekly"] = setting(
        "off", description="mail a list of what was junked or unsure: off, daily, weekly"
    )
    digest_address: str = setting(
        "", max_length=320, description="which of the account's addresses gets the digest"
    )
    site_model: bool = setting(
        True, description="share labels with the site model, and be scored by it"
    )

    def __post_init__(self) -> None:
        if self.ham_cutoff > self.spam_cutoff:
            raise ValueError(_out_of_order(str))

    @property
    def alpha(self) -> float:
        """The smoothing of the current engine."""
        return float(getattr(self, f"alpha_{self.engine}"))

    def with_engine(self, name: str | None) -> Self:
        """Return these settings with another engine, if one is named."""
        if name is None or name == self.engine:
            return self
        return replace(self, engine=Engine.parse(name))

    def field_named(self, name: str) -> str:
        """Return the setting that a person means. `alpha` alone is the current engine's."""
        field = name.strip().lower().replace("-", "_").replace(".", "_")
        if field == "alpha":
            return f"alpha_{self.engine}"
        if field not in DESCRIPTIONS:
            known = ", ".join(setting_names(DEFAULT_SITE))
            raise SpamFilterError(f"There is no setting {name!r}. Use one of: {known}.")
        return field

    def changed(
        self, changes: Mapping[str, object], title: Callable[[str], str] = str
    ) -> "Settings":
        """Return a copy with these changes, whose values may be text as people type it.

        `title` gives a door's own name for a setting, for errors.
        """
        from pydantic import ValidationError

        values = asdict(self)
        for name, value in changes.items():
            field = self.field_named(name)
            values[field] = _as_meant(field, value) if isinstance(value, str) else value
        try:
            return _checked(values)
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


_FIELDS = {each.name: each for each in fields(Settings)}
DESCRIPTIONS: dict[str, str] = {
    name: each.metadata["description"] for name, each in _FIELDS.items()
}


def _checked(values: dict[str, Any]) -> Settings:
    """Return settings with these values, or raise pydantic's ValidationError."""
    return _validator()(values)


def _is_plainly_right(name: str, value: object) -> bool:
    """Return whether it is an engine's name, or a switch or a number that needs no converting."""
    if name == "engine":
        return value in list(Engine)
    field = _FIELDS.get(name)
    if not field or isinstance(value, str) or type(value) is not type(field.default):
        return False
    bounds = field.metadata.keys() - {"description"}
    return bounds <= {"ge", "gt", "le", "lt"} and all(
        getattr(operator, bound)(value, field.metadata[bound]) for bound in bounds
    )


@cache
def _validator() -> Callable[[object], Settings]:
    from pydantic import TypeAdapter

    return TypeAdapter(Settings).validate_python


def setting_names(site: SiteSettings) -> list[str]:
    """Return the settings to show. Without a site model, there is none to opt out of."""
    return [name for name in DESCRIPTIONS if site.site_model or name != "site_model"]


def _out_of_order(title: Callable[[str], str]) -> str:
    return f"{title('ham_cutoff')} must not be above {title('spam_cutoff')}"


def _as_meant(field: str, typed: str) -> str:
    """Return a typed value as pydantic reads it: lower case, a decimal point, no per cent sign.

    1,000 is ambiguous, so it is left to be refused.
    """
    plain = re.sub(r"^0*,|,(?=\d{1,2}\b)", ".", typed.strip().lower())
    if field.endswith("_days"):
        plain = "0" if plain in ("", "off", "never", "none") else re.sub(r"\s*d(ays?)?$", "", plain)
    return re.sub(r" ?%$", "e-2", plain)


def with_changes(
    inherited: Mapping[str, object], own: Mapping[str, object], changes: Mapping[str, object]
) -> dict[str, Any]:
    """Return one's own settings after these changes, as they are stored. None takes one away."""
    current = _checked({**inherited, **own})
    by_field = {current.field_named(name): value for name, value in changes.items()}
    given = {name: value for name, value in {**own, **by_field}.items() if value is not None}
    changed = asdict(Settings().changed({**inherited, **given}))
    return {name: value for name, value in changed.items() if name in given}


def load_settings(tx: Transaction) -> Settings:
    """Return the account's settings."""
    try:
        inherited, own = accounts.setting_layers(tx)
        values = inherited | own
        if all(map(_is_plainly_right, values, values.values())):  # pydantic is slow to import
            values["engine"] = Engine(values.get("engine", Settings.engine))
            return Settings(**values)
        return _checked(values)
    except UNREADABLE:
        raise DamageError(
            "The account's settings in the store are damaged. Run `spamfilter repair`, which keeps "
            "those that it can read."
        ) from None
