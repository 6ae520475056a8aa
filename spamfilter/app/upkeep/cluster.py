"""Hand work to a Dask cluster, whose workers reach the store on PostgreSQL.

Dask repeats the tasks of a worker that dies, so each must be safe to repeat.
"""

from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any, TypeVar

from spamfilter.app.accounts.accounts import Account
from spamfilter.app.scoring.classifier import Classifier
from spamfilter.app.upkeep import reclassify
from spamfilter.app.upkeep.reclassify import Batch, BatchRunner
from spamfilter.app.upkeep.remote import RemoteAccount
from spamfilter.errors import SpamFilterError, missing_extra
from spamfilter.store.database import Database

CONNECT_SECONDS = 10
WORKER_WAIT_SECONDS = 60.0
POLL_SECONDS = 1.0
TASKS_AHEAD = 64  # as results wait in the workers' memory until they are written


R = TypeVar("R")
T = TypeVar("T")


@dataclass(frozen=True)
class Cluster:
    """A connection to a cluster. Called, it is a BatchRunner."""

    client: Any

    def __call__(self, account: Account, batches: Iterable[list[int]]) -> Iterator[Batch]:
        """Score the batches on the workers. They only read, and the caller writes."""
        remote = RemoteAccount.of(account)
        with _explained():
            classifier = self.client.submit(_load_classifier, remote, pure=False)
        yield from self.map(_score_batch, batches, remote, classifier)

    def map(
        self, work: Callable[..., R], items: Iterable[T], *shared: object
    ) -> Generator[R, None, None]:
        """Yield `work(*shared, item)` for each item, in order."""
        submit, items = partial(self.client.submit, work, *shared, pure=False), iter(items)
        with _explained():
            waiting = list(map(submit, islice(items, TASKS_AHEAD)))
            while waiting:
                yield _result(self.client, waiting.pop(0))
                waiting += map(submit, islice(items, 1))


def _load_classifier(remote: RemoteAccount) -> Classifier:
    with remote.opened() as account:
        return reclassify.load_classifier(account)


def _score_batch(remote: RemoteAccount, classifier: Classifier, message_ids: list[int]) -> Batch:
    with remote.opened() as account:
        return reclassify.score_batch(account, classifier, message_ids)


@contextmanager
def batch_runner(database: Database, address: str | None) -> Iterator[BatchRunner]:
    """Run batches on the cluster whose scheduler is at `address` or, with none, in this process."""
    if not address:
        yield reclassify.in_this_process
        return
    if database.file:
        raise SpamFilterError(
            "Dask's workers read from PostgreSQL, and this store is a SQLite file. "
            "Leave out --scheduler, or move the store with `spamfilter backup` and `restore`."
        )
    with _connect(address) as client:
        yield Cluster(client)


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
