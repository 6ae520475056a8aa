"""The words that every layer shares, as they are stored and shown, and the clock."""

from datetime import UTC, datetime
from enum import StrEnum
from typing import Self

from spamfilter.errors import SpamFilterError


class Label(StrEnum):
    """What a message is known to be."""

    HAM = "ham"
    SPAM = "spam"

    @classmethod
    def parse(cls, name: str) -> Self:
        """Return the label of that name, in any letter case."""
        try:
            return cls(str(name).strip().lower())
        except ValueError:
            raise SpamFilterError(f'A label is "spam" or "ham", not {name!r}.') from None


class Verdict(StrEnum):
    """What the filter takes a message to be."""

    HAM = "ham"
    UNSURE = "unsure"
    SPAM = "spam"


class LabelSource(StrEnum):
    """Where a label came from. All but a person's are inferred, and never replace a person's."""

    PERSON = "person"
    FOLDER = "folder"
    CORPUS = "corpus"
    SAMPLE = "sample"


class ActionKind(StrEnum):
    """What somebody did to labels, as the history lists it."""

    TRAIN = "train"
    LABEL = "label"
    REVIEW = "review"  # settled a possible mistake
    FORGET = "forget"
    DELETE = "delete"
    UNDO = "undo"
    REDO = "redo"  # undid an undo
    SYNC = "sync"  # the first sync of an IMAP mailbox
    MOVE = "move"  # moved mail into or out of an IMAP mailbox's Junk


class Engine(StrEnum):
    """The ways to turn token counts into a score. The first is the default."""

    ADAPTIVE = "adaptive"
    MULTINOMIAL = "multinomial"
    BERNOULLI = "bernoulli"
    COMPLEMENT = "complement"

    @classmethod
    def parse(cls, name: str) -> Self:
        """Return the engine of that name."""
        try:
            return cls(name)
        except ValueError:
            known = ", ".join(cls)
            raise SpamFilterError(f"There is no engine {name!r}. Use one of: {known}.") from None


def now() -> datetime:
    """Return the time, in UTC."""
    return datetime.now(UTC)
