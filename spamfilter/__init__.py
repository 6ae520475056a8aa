"""A self-hosted spam filter that learns from your labels and shows its arithmetic."""

from typing import TYPE_CHECKING

from spamfilter.errors import SpamFilterError

if TYPE_CHECKING:
    from spamfilter.filter import SpamFilter

__all__ = ["SpamFilter", "SpamFilterError"]


def __getattr__(name: str) -> object:
    # Worker processes import this package too, and need neither NumPy nor SQLAlchemy.
    if name == "SpamFilter":
        from spamfilter.filter import SpamFilter

        return SpamFilter
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
