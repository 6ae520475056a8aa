"""The words that every layer shares, as they are stored and shown, and the clock."""

from datetime import UTC, datetime
from enum import StrEnum
from typing import NamedTuple, Self

from spamfilter.errors import SpamFilterError


class _Choice(StrEnum):
    """One of a few words that people type."""

    @classmethod
    def parse(cls, name: str) -> Self:
        """Return the member of that name, in any letter case."""
        try:
            return cls(str(name).strip().lower())
        except ValueError:
            what, known = cls.__name__.lower().removesuffix("kind"), ", ".join(cls)
            raise SpamFilterError(
                f"There is no {what} {name!r:.40}. Use one of: {known}."
            ) from None


class Label(_Choice):
    """What a message is known to be."""

    HAM = "ham"
    SPAM = "spam"


class Verdict(StrEnum):
    """What the filter takes a message to be."""

    HAM = "ham"
    UNSURE = "unsure"
    SPAM = "spam"


class LabelSource(StrEnum):
    """Where a label came from. All but a person's are inferred, and never replace a person's."""

    PERSON = "person"
    FOLDER = "folder"
    KEPT = "kept"  # The owner answered, starred or filed the message.
    MARK = "mark"  # A mail program marked it as junk while it was unread.
    CORPUS = "corpus"
    SAMPLE = "sample"


class ActionKind(StrEnum):
    """What somebody did to labels or rules, as the history lists it."""

    TRAIN = "train"
    LABEL = "label"
    REVIEW = "review"  # settled a possible mistake
    FORGET = "forget"
    DELETE = "delete"
    UNDO = "undo"
    REDO = "redo"  # undid an undo
    SYNC = "sync"  # the first sync of an IMAP mailbox
    MOVE = "move"  # moved mail into or out of an IMAP mailbox's Junk
    INFER = "infer"  # answered, starred, filed or marked mail in a mail program
    FILTER = "filter"  # this filter moved mail in an IMAP mailbox, which changes no label
    RULE = "rule"  # changed allow or block rules
    LINK = "link"  # an operator made a link that sets the password
    RESET = "reset"  # that link was used
    ADDRESS = "address"  # an operator changed the account's addresses


# The history only tells of these. They cannot be undone or removed.
NOTICES = (ActionKind.LINK, ActionKind.RESET, ActionKind.ADDRESS)


class RuleKind(_Choice):
    """What a rule says of a sender."""

    ALLOW = "allow"
    BLOCK = "block"


class Verification(StrEnum):
    """What the trusted servers found out about a message's From address."""

    VERIFIED = "verified"
    FAILED = "failed"
    UNKNOWN = "unknown"


class SiteSettings(NamedTuple):
    """The operator's settings that bear on scores. They travel with the store's transactions."""

    trusted_authserv: tuple[str, ...] | None = None  # None: detect them
    site_model: bool = False


DEFAULT_SITE = SiteSettings()
NOBODY = 0  # the account id of a user who has no account


class Engine(_Choice):
    """The ways to turn token counts into a score. The first is the default."""

    ADAPTIVE = "adaptive"
    MULTINOMIAL = "multinomial"
    BERNOULLI = "bernoulli"
    COMPLEMENT = "complement"


def now() -> datetime:
    """Return the time, in UTC."""
    return datetime.now(UTC)
