"""Hand whole accounts to a Dask cluster, whose workers reach the store on PostgreSQL.

Dask repeats the tasks of a worker that dies, so each must be safe to repeat.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from spamfilter.app.accounts.accounts import Account
from spamfilter.app.upkeep.reclassify import Reclassified, reclassify_all
from spamfilter.app.upkeep.remote import RemoteAccount
from spamfilter.errors import SpamFilterError, missing_extra
from spamfilter.store.database import Database

CONNECT_SECONDS = 10
WORKER_WAIT_SECONDS = 60.0
POLL_SECONDS = 1.0


R = TypeVar("R")


@dataclass(frozen=True)
class Cluster:
    """A connection to a cluster."""

    client: Any

    def submit(self, work: Callable[[RemoteAccount], R], account: Account) -> Callable[[], R]:
        """Have a worker do the work for an account. Return a function that waits for the result."""
        with _explained():
            task = self.client.submit(work, RemoteAccount.of(account), pure=False)
        return partial(_result, self.client, task)


@contextmanager
def connected(database: Database, address: str | None) -> Iterator[Cluster | None]:
    """Connect to the cluster whose scheduler is at `address`, if one is given."""
    if not address:
        yield None
        return
    if database.file:
        raise SpamFilterError(
            "Dask's workers read from PostgreSQL, and this store is a SQLite file. "
            "Leave out --scheduler, or move the store with `spamfilter backup` and `restore`."
        )
    with _connect(address) as client:
        yield Cluster(client)


def reclassify_in_worker(remote: RemoteAccount) -> Reclassified:
    """Score all of an account's mail again."""
    with remote.opened() as account, account.job():
        return reclassify_all(account)


def _connect(address: str) -> Any:
    try:
        import distributed
    except ImportError:
        raise SpamFilterError(missing_extra("--scheduler", "cluster")) from None
    try:
        client: Any = distributed.Client  # whose constructor has no types
        return client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError):
        raise SpamFilterError(
            f"No Dask scheduler answers at {address!r}. Check that it runs, "
            "and write its address as tcp://HOST:PORT."
        ) from None


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except SpamFilterError:
        raise
    except Exception as error:
        raise SpamFilterError(
            f"The Dask cluster failed ({type(error).__name__}). See its logs, check that every "
            "worker has spamfilter and its PostgreSQL driver, and run the command again."
        ) from error


@_explained()
def _result(client: Any, future: Any) -> Any:
    """Wait for a task. Left to itself, Dask would wait for ever for a worker."""
    while True:
        try:
            return future.result(POLL_SECONDS)
        except TimeoutError:
            if future.status == "error":
                raise
        try:
            client.wait_for_workers(1, WORKER_WAIT_SECONDS)
        except TimeoutError:
            raise SpamFilterError(
                "The Dask cluster has no workers. Start some, and run the command again."
            ) from None
