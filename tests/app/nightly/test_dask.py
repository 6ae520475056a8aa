import json
import os
import signal
import subprocess
import sys
import time

import pytest
from distributed import Client

from spamfilter.app.learning import site_model
from spamfilter.app.nightly import job
from spamfilter.app.scoring.explanation import explain
from spamfilter.app.senders.rules import change_rules
from spamfilter.app.upkeep import cluster, nights, reclassify
from spamfilter.errors import SpamFilterError
from spamfilter.store import messages
from tests.support.made_up import labelled_mail, message
from tests.support.nights import store_unlabelled
from tests.support.senders import SERVER, received
from tests.support.servers import free_port
from tests.support.steps import reclassify_account, train_on


@pytest.fixture
def url(postgresql, monkeypatch):
    monkeypatch.setenv("SPAMFILTER_TRUSTED_AUTHSERV", SERVER)
    monkeypatch.setenv("SPAMFILTER_SITE_MODEL", "true")
    return postgresql


class Cluster:
    """A scheduler and its workers, each a process of its own on loopback."""

    def __init__(self, folder):
        self.folder, self.processes = folder, []
        port = free_port()
        self.address = f"tcp://127.0.0.1:{port}"
        self.start("scheduler", "--port", str(port))

    def start(self, role, *options):
        private = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
        command = [sys.executable, "-m", f"distributed.cli.dask_{role}", *private, *options]
        settings = os.environ | {"DASK_TEMPORARY_DIRECTORY": str(self.folder)}
        with (self.folder / "log").open("ab") as log:
            self.processes.append(subprocess.Popen(command, stderr=log, env=settings))
        return self.processes[-1]

    def add_workers(self, number):
        options = self.address, "--no-nanny", "--nthreads", "1"
        workers = [self.start("worker", *options) for _ in range(number)]
        with Client(self.address, timeout=120, set_as_default=False) as client:
            client.wait_for_workers(number, 120)
        return workers


@pytest.fixture
def dask(tmp_path):
    made = Cluster(tmp_path)
    yield made
    for process in made.processes:
        process.kill()
        process.wait()


def unscored(account):
    """The account's mail with verdicts that are all out of date."""
    with account.write() as tx:
        messages.set_verdicts(tx, [("unsure", 0.0, key) for key in messages.ids(tx)])
    return account


def verdicts(account):
    with account.read() as tx:
        return messages.states(tx, messages.ids(tx))


def test_a_cluster_scores_as_one_process_does_even_as_its_workers_die(
    store, dask, cli, monkeypatch
):
    account = store.account()
    train_on(account, labelled_mail(10))
    store_unlabelled(account, *(message(c, n) for c in ("ham", "spam") for n in range(100, 119)))
    store_unlabelled(
        account, received("a@bank.example", "pass"), received("a@bank.example", "fail")
    )
    change_rules(account, {"@bank.example": "allow"})
    for name in ("ann", "bob"):
        train_on(store.add_account(name), labelled_mail(5, start=50))
    site_model.rebuild(store, ())
    assert "site" in {term.field for term in explain(account, message("ham", 100)).tokens}
    reclassify_account(unscored(account))
    expected = verdicts(account)
    assert [expected[key].verdict for key in sorted(expected)[-2:]] == ["ham", "spam"]
    with monkeypatch.context() as patch:  # workers must not need the setting themselves
        patch.delenv("SPAMFILTER_TRUSTED_AUTHSERV")
        patch.delenv("SPAMFILTER_SITE_MODEL")
        workers = dask.add_workers(2)

    # With these gone, only a worker can reclassify an account or give it its night.
    monkeypatch.setattr(job, "_night", None)
    monkeypatch.setattr(reclassify, "score_stored", None)
    for command in ("reclassify", "nightly"):
        unscored(account)
        ran = cli("--account", "default", command, "--json", "--scheduler", dask.address)
        done = json.loads(ran.stdout)
        assert (done["rescored"], done["changed"], verdicts(account)) == (60, 40, expected)

    lines = cli("nightly", "--json", "--scheduler", dask.address).stdout.splitlines()
    assert [json.loads(night)["error"] for night in lines] == [None] * 3
    assert [nights.recent(each, 1)[0].state for each in store.accounts()] == ["done"] * 3
    lines = cli("reclassify", "--all", "--json", "--scheduler", dask.address).stdout.splitlines()
    assert [json.loads(line)["rescored"] for line in lines] == [10, 10, 60]

    with (
        Client(dask.address, timeout=120, set_as_default=False) as client,
        cluster.connected(store.database, dask.address) as connected,
    ):
        with unscored(account).job():  # so that the worker is still waiting when it is killed
            wait = connected.submit(cluster.reclassify_in_worker, account)
            while not (busy := [at for at, tasks in client.processing().items() if tasks]):
                time.sleep(0.05)
            os.kill(client.run(os.getpid)[busy[0]], signal.SIGKILL)
        assert (wait().changed, verdicts(account)) == (40, expected)
        assert {worker.poll() for worker in workers} == {None, -signal.SIGKILL}

        for worker in workers:
            worker.kill()
        monkeypatch.setattr(cluster, "WORKER_WAIT_SECONDS", 0.1)
        monkeypatch.setattr(cluster, "POLL_SECONDS", 0.1)
        with pytest.raises(SpamFilterError, match="no workers"):
            connected.submit(cluster.reclassify_in_worker, account)()


def test_a_scheduler_that_cannot_be_used_is_explained(store, cli, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.2)
    nobody = f"tcp://127.0.0.1:{free_port()}"
    for address in (nobody, "carrier-pigeon://127.0.0.1:1"):
        assert "No Dask scheduler answers" in cli("reclassify", "--scheduler", address).stderr
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert "pip install" in cli("reclassify", "--scheduler", nobody).stderr
    monkeypatch.delenv("SPAMFILTER_DATABASE")
    assert "SQLite file" in cli("nightly", "--scheduler", nobody).stderr
