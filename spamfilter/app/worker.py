"""The loop behind all background work."""

import logging
import threading
from collections.abc import Callable
from typing import Self

from spamfilter.errors import Cancelled, for_log

log = logging.getLogger(__name__)

STOP_SECONDS = 10.0
SECONDS_AFTER_A_FAULT = 30.0


class Worker:
    """A thread that calls `step` again and again, from `start` to `stop` or within a `with` block.

    `step` is given the worker, and returns the seconds until its next call, or None to end.
    """

    def __init__(self, name: str, step: Callable[["Worker"], float | None]) -> None:
        self._step = step
        self._stopping, self._woken = threading.Event(), threading.Event()
        # A daemon, as it may be waiting for a server or a lock when the program ends.
        self._thread = threading.Thread(target=self._run, name=name, daemon=True)

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *_: object) -> None:
        self.stop()
        self.join(STOP_SECONDS)

    def start(self) -> Self:
        """Start the thread."""
        self._thread.start()
        return self

    def wake(self) -> None:
        """Cut the wait between two steps short."""
        self._woken.set()

    def stop(self) -> None:
        """Ask the thread to end. A step that is running ends when it next reports progress."""
        self._stopping.set()
        self.wake()

    def join(self, timeout: float | None = None) -> bool:
        """Wait for the thread to end, and return whether it has."""
        self._thread.join(timeout)
        return not self._thread.is_alive()

    def sleep(self, seconds: float) -> bool:
        """Wait within a step, and return whether the worker was stopped."""
        return self._stopping.wait(seconds)

    def raise_if_stopped(self, *_: object) -> None:
        """Raise Cancelled once the worker is stopped. Long work takes this as its `progress`."""
        if self._stopping.is_set():
            raise Cancelled

    def _run(self) -> None:
        while not self._stopping.is_set():
            try:
                delay = self._step(self)
            except Cancelled:
                return
            except Exception as fault:
                log.error("The %s failed. %s", self._thread.name, for_log(fault))
                delay = SECONDS_AFTER_A_FAULT
            if delay is None:
                return
            self._woken.wait(delay)
            self._woken.clear()
