"""Errors meant for people. Each message names the cause and the remedy."""

import traceback
from collections.abc import Mapping
from enum import Enum, auto

# What code raises when it is given a value that is not of the kind or the size that it expects.
UNREADABLE = (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, MemoryError)


class Option(Enum):
    """A choice that a remedy can point to. Each door has its own name for it."""

    TEXT_COLUMN = auto()
    LABEL_COLUMN = auto()
    SPAM_VALUE = auto()
    ENCODING = auto()
    SHEET = auto()
    HEADER = auto()
    DECIMAL_MARK = auto()
    ATTACHED = auto()
    LABEL = auto()  # one label for all that is read; its name includes "with" or "by"
    LABEL_FOR_PATH = auto()  # the same, where the input was given as a corpus


# Text for people, or its pieces in order: ("Name it with ", Option.TEXT_COLUMN, ".").
Wording = str | Option | tuple["Wording", ...]


def worded(text: Wording, names: Mapping[Option, str]) -> str:
    """Return the text with a door's names for the options in it.

    A tuple that holds an option which the door does not have is left out.
    """
    if isinstance(text, Option):
        return names[text]
    if not isinstance(text, tuple):
        return str(text)
    if any(isinstance(piece, Option) and piece not in names for piece in text):
        return ""
    return "".join(worded(piece, names) for piece in text)


class SpamFilterError(Exception):
    """A fault that the user can put right. It takes its text whole, or as several pieces."""

    @property
    def wording(self) -> Wording:
        """The text, with its options still to be named by a door."""
        return self.args[0] if len(self.args) == 1 else self.args

    def __str__(self) -> str:
        return worded(self.wording, {option: option.name for option in Option})


class StoreError(SpamFilterError):
    """The store is missing, locked, damaged, full or out of reach."""


class LockedError(StoreError):
    """Another process has been writing to the store for longer than lock_timeout."""


class DamageError(StoreError):
    """Something in the store is not as it was written."""


class NotFoundError(SpamFilterError):
    """The account, message or action does not exist."""


class BusyError(SpamFilterError):
    """Another process is running the same job."""


class Cancelled(BaseException):
    """A request to end background work between two transactions, as Ctrl-C ends a command."""


def missing_extra(needed_by: str, extra: str) -> str:
    """Return the message that says how to install an optional dependency."""
    return (
        f"{needed_by} needs the extra {extra}. In the project's folder, run "
        f"`pipx install --force '.[{extra}]'`, or without pipx `pip install '.[{extra}]'`."
    )


def for_log(fault: BaseException) -> str:
    """Return an error's text, or only its kind and place if it is unforeseen and may quote mail."""
    if isinstance(fault, SpamFilterError):
        return str(fault)
    place = "".join(traceback.format_tb(fault.__traceback__)).rstrip()
    return f"An unforeseen {type(fault).__name__} came from:\n{place}"
