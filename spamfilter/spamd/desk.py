"""The calls into the application, as a worker process or a thread makes them."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from spamfilter.app.accounts import Account, Store
from spamfilter.app.delivery import verdict
from spamfilter.errors import StoreError
from spamfilter.mail.verdict_headers import Stamp, stamped
from spamfilter.spamd.protocol import ECHO_VERBS, REPORT_VERBS

Names = tuple[str | None, ...]  # of accounts: the first that exists is used


class Checked(NamedTuple):
    stamp: Stamp
    text: bytes  # what follows the reply's headers


class Desk:
    """Threads may share it. It caches no model, so each request sees the latest labels."""

    def __init__(self) -> None:
        self._store: Store | None = None
        self._lock = threading.Lock()

    def check(self, names: Names, verb: str, raw: bytes) -> Checked:
        with self._account(names) as account:
            if verb in REPORT_VERBS:
                stamp, report = verdict.judge_and_report(account, raw)
                return Checked(stamp, report.encode() if verb == "REPORT" or stamp.is_spam else b"")
            stamp = verdict.judge(account, raw)
        if verb == "SYMBOLS":
            return Checked(stamp, f"SPAMFILTER_{stamp.verdict.upper()}".encode())
        return Checked(stamp, stamped(raw, stamp) if verb in ECHO_VERBS else b"")

    def keep(self, names: Names, raw: bytes) -> None:
        with self._account(names) as account:
            verdict.keep(account, raw)

    def tell(self, names: Names, raw: bytes, label: str | None) -> bool:
        with self._account(names) as account:
            return verdict.tell(account, raw, label)

    def close(self) -> None:
        with self._lock:
            if self._store:
                self._store.close()
            self._store = None

    @contextmanager
    def _account(self, names: Names) -> Iterator[Account]:
        with self._lock:
            store = self._store = self._store or Store.open(migrate=False)
        try:
            yield verdict.existing_account(store, *names)
        except StoreError:
            self.close()  # the next request opens it afresh, and so finds a restored one
            raise
