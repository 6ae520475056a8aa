"""A cache for parsed CSS, which no sender can make large."""

from collections.abc import Callable
from functools import cache, wraps
from typing import Any, TypeVar

T = TypeVar("T")

_ENTRY_CHARACTERS = 10  # An entry itself takes about as much memory as this many.


def cached_up_to(characters: int) -> Callable[[Callable[..., T]], Callable[..., T]]:
    """Cache a function of a text, and start afresh once the texts add up to so many characters.

    A parsed character can take 140 bytes, so a limit on the number of entries would not do.
    """

    def decorate(parse: Callable[..., T]) -> Callable[..., T]:
        held = 0

        @cache
        @wraps(parse)
        def cached(text: str, *options: Any) -> T:
            nonlocal held
            if held > characters:
                cached.cache_clear()
                held = 0
            held += len(text) + _ENTRY_CHARACTERS
            return parse(text, *options)

        return cached

    return decorate
