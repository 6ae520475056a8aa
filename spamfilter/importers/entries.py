"""What the readers take and yield."""

from dataclasses import dataclass
from datetime import datetime

from spamfilter.terms import Label, LabelSource


@dataclass(frozen=True)
class Mail:
    """One raw message. `source` names it for people: "box.mbox#3", "a.zip/x.eml", "-"."""

    source: str
    raw: bytes
    label: Label | None = None
    label_source: LabelSource | None = None
    folder: str | None = None
    arrived: datetime | None = None


@dataclass(frozen=True)
class Skipped:
    """An input that could not be read as mail. The reason names the remedy."""

    source: str
    reason: str


@dataclass(frozen=True)
class LeftOut:
    """Mail left out on purpose, to be counted by folder and reason."""

    source: str
    folder: str
    reason: str


Entry = Mail | Skipped | LeftOut


@dataclass(frozen=True)
class TableOptions:
    """What the user said about a table. A column is a name, or a number counted from 1."""

    text_column: str | None = None
    label_column: str | None = None
    spam_value: str | None = None
    encoding: str | None = None


NO_OPTIONS = TableOptions()
