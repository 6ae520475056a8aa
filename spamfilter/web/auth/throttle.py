"""A limit on guesses at passwords."""

import math
import threading
import time
from collections import deque
from typing import NamedTuple

from werkzeug.exceptions import TooManyRequests

WINDOW_SECONDS = 300
# The limit for a name is the loosest, so that one stranger cannot lock its owner out.
MAX_FOR_PAIR, MAX_FOR_ADDRESS, MAX_FOR_NAME = 5, 20, 50


class Guess(NamedTuple):
    """One attempt at an account's password."""

    at: float
    address: str
    name: str


class Throttle:
    """The recent guesses at passwords in this process."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._guesses: deque[Guess] = deque()

    def attempt(self, address: str, name: str) -> None:
        """Count a guess before it is checked, so that parallel ones count too."""
        now = time.monotonic()
        with self._lock:
            while self._guesses and self._guesses[0].at <= now - WINDOW_SECONDS:
                self._guesses.popleft()
            from_address = [guess for guess in self._guesses if guess.address == address]
            for guesses, limit in (
                ([guess for guess in from_address if guess.name == name], MAX_FOR_PAIR),
                (from_address, MAX_FOR_ADDRESS),
                ([guess for guess in self._guesses if guess.name == name], MAX_FOR_NAME),
            ):
                if len(guesses) >= limit:
                    raise _refusal(guesses[0].at + WINDOW_SECONDS - now)
            self._guesses.append(Guess(now, address, name))

    def succeeded(self, address: str, name: str) -> None:
        """Forget an address's guesses at an account, as the last was right."""
        with self._lock:
            self._guesses = deque(
                guess for guess in self._guesses if (guess.address, guess.name) != (address, name)
            )


def _refusal(seconds: float) -> TooManyRequests:
    minutes = math.ceil(seconds / 60)
    wait = "a minute" if minutes == 1 else f"{minutes} minutes"
    return TooManyRequests(
        f"Too many wrong passwords. Try again in {wait}.", retry_after=math.ceil(seconds)
    )
