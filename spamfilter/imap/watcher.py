"""Keeping mailboxes in sync: a worker and a connection for each."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import Self

from imapclient import exceptions

from spamfilter.app.accounts.accounts import Store
from spamfilter.app.worker import Worker
from spamfilter.errors import NotFoundError, SpamFilterError, StoreError, for_log
from spamfilter.imap import mailboxes
from spamfilter.imap.connection.login import LoginError
from spamfilter.imap.connection.refusals import ThrottledError
from spamfilter.imap.connection.session import TICK_SECONDS, ImapSession
from spamfilter.imap.mailboxes import Mailbox, SyncTriggers
from spamfilter.imap.sync.download import SyncSummary
from spamfilter.imap.sync.run import Sync

log = logging.getLogger(__name__)

FIRST_DELAY, MAX_DELAY, DELAY_AFTER_REFUSAL = 1.0, 300.0, 900.0
SCAN_SECONDS = 2.0
STOP_SECONDS = 5.0
MAX_SYNCS_AT_ONCE = 4  # each holds connections to the store, and a batch of mail

SyncCallback = Callable[[Mailbox, SyncSummary], None]


class Watcher:
    """Syncs mailboxes while its `with` block runs, also those that are added meanwhile."""

    def __init__(
        self,
        store: Store,
        include: Callable[[Mailbox], bool] = lambda _: True,
        report: SyncCallback = lambda *_: None,
    ) -> None:
        self._store, self._include, self._report = store, include, report
        self._turns = threading.Semaphore(MAX_SYNCS_AT_ONCE)
        self._scanner = Worker("search for mailboxes", self._scan)
        self._workers: dict[int, Worker] = {}  # by mailbox

    def __enter__(self) -> Self:
        self._scanner.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._scanner.stop()
        self._scanner.join()
        for worker in self._workers.values():
            worker.stop()
        deadline = time.monotonic() + STOP_SECONDS
        for worker in self._workers.values():
            worker.join(max(0, deadline - time.monotonic()))

    def _scan(self, _: Worker) -> float:
        """Start a worker for each mailbox that has none."""
        self._workers = {key: worker for key, worker in self._workers.items() if not worker.join(0)}
        with suppress(SpamFilterError):  # a store that is out of reach may come back
            for mailbox in filter(self._include, mailboxes.to_watch(self._store)):
                if mailbox.id not in self._workers:
                    watch = _Watch(mailbox, self._turns, self._report)
                    self._workers[mailbox.id] = Worker("watch of a mailbox", watch.step).start()
        return SCAN_SECONDS


class _Watch:
    """What one mailbox's worker keeps between its steps: the connection, or when to retry."""

    def __init__(self, mailbox: Mailbox, turns: threading.Semaphore, report: SyncCallback) -> None:
        self.mailbox, self.turns, self.report = mailbox, turns, report
        self.name = ""
        self.triggers = SyncTriggers(None, 0)
        self.connection = ExitStack()
        self.session: ImapSession | None = None
        self.delay = FIRST_DELAY
        self.retry_at = 0.0

    def step(self, worker: Worker) -> float | None:
        """Sync once and wait for a change. Back off after a fault; end if the mailbox is gone."""
        try:
            if not self.session and self._is_backing_off():
                return TICK_SECONDS
            if self._sync_and_wait(worker):
                return 0
        except NotFoundError:
            return None
        except SpamFilterError as error:
            log.warning("Mailbox %r: %s", self.name, error)
            self.mailbox.note_fault(str(error))
            if isinstance(error, LoginError):
                self.delay = DELAY_AFTER_REFUSAL
            elif isinstance(error, ThrottledError):
                self.delay = max(self.delay, error.seconds)
        except Exception as fault:
            log.error("The sync of mailbox %r failed. %s", self.name, for_log(fault))
            self.mailbox.note_fault("The sync failed. The server's log has the details.")
        self.session = None
        self.retry_at = time.monotonic() + self.delay
        self.delay = min(2 * self.delay, MAX_DELAY)
        return TICK_SECONDS

    def _is_backing_off(self) -> bool:
        """Return whether to wait on. A call for a sync, or a new password, ends the wait."""
        if time.monotonic() >= self.retry_at:
            return False
        with suppress(StoreError):
            return self.mailbox.triggers().asked_at == self.triggers.asked_at
        return True

    def _sync_and_wait(self, worker: Worker) -> bool:
        """Sync, wait until the next sync is due, and return whether the connection is kept."""
        mailbox = self.mailbox
        poll_seconds = mailbox.store.config.imap_poll_seconds
        with self.connection:
            self.name = mailbox.record().name
            self.triggers = mailbox.triggers()
            self.session = self.session or self.connection.enter_context(mailbox.connect())
            with self.turns, mailbox.syncing():
                self.report(mailbox, Sync(mailbox, self.session, worker.raise_if_stopped).run())
            self.delay = min(self.delay, poll_seconds)
            due = time.monotonic() + poll_seconds
            try:
                self.session.wait(
                    lambda seconds: (
                        worker.sleep(seconds)
                        or time.monotonic() >= due
                        or mailbox.triggers() != self.triggers
                    )
                )
            except (OSError, exceptions.IMAPClientError):
                return False  # servers end idle connections; only a failure to come back is a fault
            self.delay = FIRST_DELAY
            if worker.sleep(TICK_SECONDS):  # a mail client's move may take several commands
                return False
            self.connection = self.connection.pop_all()  # It stays open after the block.
        return True
