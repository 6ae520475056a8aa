"""Keeping mailboxes in sync: a thread and a connection for each."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Self

from imapclient import exceptions

from spamfilter.app.accounts import Store
from spamfilter.errors import NotFoundError, SpamFilterError, StoreError, for_log
from spamfilter.imap import mailboxes
from spamfilter.imap.client import connect
from spamfilter.imap.login import LoginError
from spamfilter.imap.mailboxes import Mailbox
from spamfilter.imap.session import TICK_SECONDS, Session
from spamfilter.imap.sync import Sync, Synced

log = logging.getLogger(__name__)

FIRST_DELAY, MAX_DELAY, DELAY_AFTER_REFUSAL = 1.0, 300.0, 900.0
SCAN_SECONDS = 2.0
STOP_SECONDS = 5.0
MAX_SYNCS_AT_ONCE = 4  # each holds connections to the store, and a batch of mail

SyncCallback = Callable[[Mailbox, Synced], None]


class _StoppedError(Exception):
    """Ends a sync between two batches. The next one resumes it."""


class Watcher:
    """Watches while its `with` block runs, also the mailboxes that are added meanwhile."""

    def __init__(
        self,
        store: Store,
        wanted: Callable[[Mailbox], bool] = lambda _: True,
        report: SyncCallback = lambda *_: None,
    ) -> None:
        self._store, self._wanted, self._report = store, wanted, report
        self._stop = threading.Event()
        self._turns = threading.Semaphore(MAX_SYNCS_AT_ONCE)
        # Daemons, as one may be waiting for a server or a lock when the program ends.
        self._scanner = threading.Thread(target=self._scan, name="imap", daemon=True)
        self._threads: dict[int, threading.Thread] = {}

    def __enter__(self) -> Self:
        self._scanner.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        self._scanner.join()
        deadline = time.monotonic() + STOP_SECONDS
        for thread in self._threads.values():
            thread.join(max(0, deadline - time.monotonic()))

    def _scan(self) -> None:
        while not self._stop.is_set():
            self._threads = {key: t for key, t in self._threads.items() if t.is_alive()}
            with suppress(SpamFilterError):  # a store that is out of reach may come back
                for mailbox in filter(self._wanted, mailboxes.to_watch(self._store)):
                    if mailbox.id not in self._threads:
                        watch = _Watch(mailbox, self._stop, self._turns, self._report)
                        thread = threading.Thread(target=watch.run, name="imap", daemon=True)
                        self._threads[mailbox.id] = thread
                        thread.start()
            self._stop.wait(SCAN_SECONDS)


class _Watch:
    def __init__(
        self,
        mailbox: Mailbox,
        stop: threading.Event,
        turns: threading.Semaphore,
        report: SyncCallback,
    ) -> None:
        self.mailbox, self.stop, self.turns, self.report = mailbox, stop, turns, report
        self.name = ""
        self.delay = FIRST_DELAY
        self.wishes: tuple[object, object] = (None, None)

    def run(self) -> None:
        with suppress(NotFoundError, _StoppedError):
            while not self.stop.is_set():
                try:
                    self._stay_connected()
                except (NotFoundError, _StoppedError):
                    raise
                except SpamFilterError as error:
                    log.warning("Mailbox %r: %s", self.name, error)
                    self.mailbox.note_fault(str(error))
                    self.delay = (
                        DELAY_AFTER_REFUSAL if isinstance(error, LoginError) else self.delay
                    )
                except Exception as fault:
                    log.error("The sync of mailbox %r failed. %s", self.name, for_log(fault))
                    self.mailbox.note_fault("The sync failed. The server's log has the details.")
                self._back_off()

    def _stay_connected(self) -> None:
        self.name, self.wishes = self.mailbox.record().name, self.mailbox.wishes()
        with connect(self.mailbox.store, self.mailbox.login()) as client:
            session = Session(client)
            while not self.stop.is_set():
                self.wishes = self.mailbox.wishes()
                with self.turns, self.mailbox.syncing():
                    self.report(self.mailbox, Sync(self.mailbox, session, self._check_stop).run())
                self.delay = min(self.delay, self.mailbox.store.config.imap_poll_seconds)
                try:
                    session.wait(self._pause_until_due())
                except (OSError, exceptions.IMAPClientError):
                    return  # servers end idle connections; only a failure to come back is a fault
                self.delay = FIRST_DELAY
                self.stop.wait(TICK_SECONDS)  # a mail client's move may take several commands

    def _pause_until_due(self) -> Callable[[float], bool]:
        due = time.monotonic() + self.mailbox.store.config.imap_poll_seconds
        return lambda seconds: (
            self.stop.wait(seconds)
            or time.monotonic() >= due
            or self.mailbox.wishes() != self.wishes
        )

    def _back_off(self) -> None:
        """The owner's call for a sync, or a new password, cuts it short. A label does not."""
        due = time.monotonic() + self.delay
        self.delay = min(2 * self.delay, MAX_DELAY)
        while not self.stop.wait(TICK_SECONDS) and time.monotonic() < due:
            try:
                if self.mailbox.wishes()[0] != self.wishes[0]:
                    return
            except StoreError:
                continue

    def _check_stop(self, *_: object) -> None:
        if self.stop.is_set():
            raise _StoppedError
