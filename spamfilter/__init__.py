"""A self-hosted spam filter that learns from your labels and shows its arithmetic."""

from importlib import import_module
from typing import TYPE_CHECKING

from spamfilter.errors import SpamFilterError

if TYPE_CHECKING:
    from spamfilter.app.scoring.explanation import Explanation, TokenEvidence
    from spamfilter.app.scoring.verdicts import Result
    from spamfilter.filter import SpamFilter

__all__ = ["Explanation", "Result", "SpamFilter", "SpamFilterError", "TokenEvidence"]

# Worker processes import this package too, and need neither NumPy nor SQLAlchemy.
_IMPORTED_WHEN_NEEDED = {
    "Explanation": "app.scoring.explanation",
    "Result": "app.scoring.verdicts",
    "SpamFilter": "filter",
    "TokenEvidence": "app.scoring.explanation",
}


def __getattr__(name: str) -> object:
    if name not in _IMPORTED_WHEN_NEEDED:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_IMPORTED_WHEN_NEEDED[name]}"), name)
