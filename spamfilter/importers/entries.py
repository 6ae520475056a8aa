"""What the readers yield."""

from dataclasses import dataclass, field
from datetime import datetime

from spamfilter.errors import Wording
from spamfilter.mail.sent import SentMessage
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
    in_own_folder: bool = False  # Its label holds only if that folder is not mostly spam.


@dataclass(frozen=True)
class Skipped:
    """An input that could not be read as mail. The reason names the remedy."""

    source: str
    reason: Wording


@dataclass(frozen=True)
class LeftOut:
    """Mail left out on purpose, to be counted by folder and reason."""

    source: str
    folder: str
    reason: Wording
    sent: SentMessage | None = field(default=None, compare=False)  # what is kept of sent mail


Entry = Mail | Skipped | LeftOut
