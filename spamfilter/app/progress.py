"""The callback by which slow work reports how far it has come."""

from collections.abc import Callable

# (stage, messages done, messages in all if known)
Progress = Callable[[str, int, int | None], None]


def silent(stage: str, done: int, total: int | None) -> None:
    """Ignore a report of progress."""
