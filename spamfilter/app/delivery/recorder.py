"""Logging, counting and recording deliveries: in batches, after their replies have gone."""

import logging
import time
from collections import deque
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple, Self

from spamfilter.app.accounts.accounts import Account
from spamfilter.app.activity import log_event
from spamfilter.app.delivery.service import Destination, FilterService
from spamfilter.app.delivery.verdict import Delivered, deliver
from spamfilter.app.worker import Worker
from spamfilter.errors import LockedError, for_log
from spamfilter.store.database import Database
from spamfilter.store.deliveries import counts, records
from spamfilter.store.deliveries.counts import DeliveryCount
from spamfilter.store.deliveries.records import DeliveryRecord
from spamfilter.terms import now

log = logging.getLogger(__name__)

WRITE_SECONDS = 0.5
PATIENCE_SECONDS = 45.0  # with a locked store; systemd kills a server 90 s after it said stop
MAX_WAITING = 20_000  # while the store cannot be written; beyond this, the oldest are dropped
UNCHECKED = "unchecked"  # the outcome of mail that passed on a fault
LATENCY_BUCKETS_MS = (5, 10, 25, 50, 100, 250, 500, 1000, 2500, 10_000, 30_000)
SLOWER = 2**31 - 1  # the bucket beyond the last


class DeliveryEvent(NamedTuple):
    """One message's passage through a door."""

    door: str
    ended_at: datetime
    seconds: float
    copies: Sequence[Delivered]  # one for each account; none if it passed unchecked

    @property
    def outcome(self) -> str:
        """Its verdict, which all its copies share, or UNCHECKED."""
        return self.copies[0].stamp.verdict if self.copies else UNCHECKED


def log_delivery(event: DeliveryEvent) -> None:
    """Log a line for each account that got the message. Of the mail it holds the Message-ID."""
    took = f"{event.seconds:.3f}"
    if not event.copies:
        log_event("delivery", door=event.door, account=None, verdict=UNCHECKED, seconds=took)
    for copy in event.copies:
        log_event(
            "delivery",
            door=event.door,
            account=copy.account_name,
            verdict=copy.stamp.verdict,
            points=f"{copy.stamp.points:.1f}",
            seconds=took,
            message_id=copy.header_id,
        )


def save_deliveries(database: Database, events: Iterable[DeliveryEvent]) -> None:
    """Count these deliveries, and store the records of those accounts that keep any."""
    totals: dict[tuple[str, str, int], DeliveryCount] = {}
    new: list[DeliveryRecord] = []
    for event in events:
        bucket = next((ms for ms in LATENCY_BUCKETS_MS if event.seconds * 1000 <= ms), SLOWER)
        key = event.door, event.outcome, bucket
        was = totals.get(key) or DeliveryCount(*key, 0, 0.0, event.ended_at)
        seconds = was.seconds + event.seconds
        totals[key] = DeliveryCount(*key, was.deliveries + 1, seconds, event.ended_at)
        new += filter(None, (copy.record(event.door, event.ended_at) for copy in event.copies))
    with database.write_site() as tx:
        records.add(tx.connection, new)
        counts.add(tx, totals.values())


def record_synced(account: Account, raws: Iterable[bytes], *, in_junk: bool) -> None:
    """Log and record new mail that an IMAP sync has stored. A fault does not stop the sync."""

    def record() -> None:
        events = []
        for raw in raws:
            clock = time.monotonic()
            copy = deliver(Destination(account), raw)._replace(found_in_junk=in_junk)
            events.append(DeliveryEvent("imap", now(), time.monotonic() - clock, [copy]))
            log_delivery(events[-1])
        _save_patiently(account.database, events)

    try:
        # A program that ends waits for an executor's thread, but not for the one that syncs.
        with ThreadPoolExecutor(1) as thread:
            thread.submit(record).result()
    except Exception as fault:
        log.warning("Deliveries were not recorded. %s", for_log(fault))


def _save_patiently(database: Database, events: Sequence[DeliveryEvent]) -> None:
    """Save deliveries that get no later chance, even if that means waiting for another writer."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while time.monotonic() < deadline:
        with suppress(LockedError):
            return save_deliveries(database, events)
    return save_deliveries(database, events)


class Recorder:
    """A door's deliveries, which a thread of its own writes while the `with` block runs."""

    def __init__(self, door: str) -> None:
        self._door, self._service = door, FilterService()
        self._noted: deque[DeliveryEvent] = deque(maxlen=MAX_WAITING)
        self._unsaved: deque[DeliveryEvent] = deque(maxlen=MAX_WAITING)
        self._worker = Worker("record of deliveries", self._write)
        self._is_failing = False

    def __enter__(self) -> Self:
        self._worker.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._worker.stop()
        self._worker.join()
        try:
            if self._take_noted():
                with self._service.store() as store:
                    _save_patiently(store.database, self._unsaved)
        except Exception as fault:
            log.error(
                "The last %d deliveries were not recorded. %s", len(self._unsaved), for_log(fault)
            )
        self._service.close()

    def note(self, seconds: float, copies: Sequence[Delivered] = ()) -> None:
        """Note a delivery, and return at once. With no copies, it passed unchecked."""
        self._noted.append(DeliveryEvent(self._door, now(), seconds, copies))

    def _take_noted(self) -> bool:
        """Log the deliveries that were noted, and return whether any is still to be saved."""
        with suppress(IndexError):
            for _ in range(MAX_WAITING):
                self._unsaved.append(event := self._noted.popleft())
                log_delivery(event)
        return bool(self._unsaved)

    def _write(self, _worker: Worker) -> float:
        if not self._take_noted():
            return WRITE_SECONDS
        try:
            with self._service.store() as store:
                save_deliveries(store.database, self._unsaved)
        except Exception as fault:
            if not self._is_failing:
                log.warning("Deliveries wait to be recorded. %s", for_log(fault))
            self._is_failing = True
            return 4 * WRITE_SECONDS
        self._unsaved.clear()
        self._is_failing = False
        return WRITE_SECONDS
