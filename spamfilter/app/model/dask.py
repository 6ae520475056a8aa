"""Hand reclassify's batches to a Dask cluster, whose workers read from PostgreSQL.

Tasks only read, and this process writes, so Dask may repeat the tasks of a worker that dies.
"""

from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from functools import partial
from importlib.metadata import version
from itertools import islice
from typing import Any

from spamfilter.app.accounts import Account
from spamfilter.app.model import reclassify
from spamfilter.app.model.classifier import Classifier
from spamfilter.app.model.reclassify import Batch, BatchRunner
from spamfilter.errors import SpamFilterError
from spamfilter.store.database import Database
from spamfilter.terms import SiteSettings

CONNECT_SECONDS = 10
WORKER_WAIT_SECONDS = 60.0
POLL_SECONDS = 1.0
BATCHES_AHEAD = 64  # as results wait in the workers' memory until they are written


@dataclass(frozen=True)
class _Remote:
    """How a worker reaches an account. Dask logs a failed task's arguments, so no URL shows."""

    url: str = field(repr=False)
    lock_timeout: float
    site: SiteSettings
    account_id: int
    release: str

    @contextmanager
    def account(self) -> Iterator[Account]:
        """Open the account, within a worker."""
        if self.release != version("spamfilter"):
            raise SpamFilterError(f"Install spamfilter {self.release} on every Dask worker.")
        with closing(Database(self.url, self.lock_timeout, self.site)) as database:
            yield Account(database, self.account_id, "")


def _load_classifier(remote: _Remote) -> Classifier:
    with remote.account() as account:
        return reclassify.load_classifier(account)


def _score_batch(remote: _Remote, classifier: Classifier, message_ids: list[int]) -> Batch:
    with remote.account() as account:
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
        yield partial(_on_cluster, client)


def _connect(address: str) -> Any:
    try:
        import distributed
    except ImportError:
        raise SpamFilterError(
            "--scheduler needs Dask. In the project's folder, run: pip install '.[cluster]'"
        ) from None
    try:
        client: Any = distributed.Client  # whose constructor has no types
        return client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError):
        raise SpamFilterError(
            f"No Dask scheduler answers at {address!r}. Check that it runs, "
            "and write its address as tcp://HOST:PORT."
        ) from None


def _on_cluster(client: Any, account: Account, batches: Iterable[list[int]]) -> Iterator[Batch]:
    database, batches = account.database, iter(batches)
    url = database.url.render_as_string(hide_password=False)
    remote = _Remote(url, database.lock_timeout, database.site, account.id, version("spamfilter"))
    try:
        classifier = client.submit(_load_classifier, remote, pure=False)
        submit = partial(client.submit, _score_batch, remote, classifier, pure=False)
        waiting = [submit(ids) for ids in islice(batches, BATCHES_AHEAD)]
        while waiting:
            yield _result(client, waiting.pop(0))
            waiting += map(submit, islice(batches, 1))
    except SpamFilterError:
        raise
    except Exception as error:
        raise SpamFilterError(
            f"The Dask cluster failed ({type(error).__name__}). See its logs, check that every "
            "worker has spamfilter and its PostgreSQL driver, and run the command again."
        ) from error


def _result(client: Any, future: Any) -> Batch:
    """Wait for a batch. Left to itself, Dask would wait for ever for a worker."""
    while True:
        try:
            batch: Batch = future.result(POLL_SECONDS)
            return batch
        except TimeoutError:
            if future.status == "error":
                raise
        try:
            client.wait_for_workers(1, WORKER_WAIT_SECONDS)
        except TimeoutError:
            raise SpamFilterError(
                "The Dask cluster has no workers. Start some, and run the command again."
            ) from None
