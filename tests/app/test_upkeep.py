"""What long-running servers do in the background, and how they share that work."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta

import pytest

from spamfilter import SpamFilter
from spamfilter.app import server as upkeep
from spamfilter.app import staleness
from spamfilter.app.inbox import lists
from spamfilter.app.learning import retrain
from spamfilter.app.messages.add import add_mail
from spamfilter.app.nightly import job
from spamfilter.app.nightly.schedule import Schedule
from spamfilter.app.upkeep import jobs, nights
from spamfilter.importers import Mail
from spamfilter.store import runs
from tests.support.made_up import labelled_mail, message
from tests.support.nights import age
from tests.support.spamd_client import ask, daemon
from tests.support.steps import (
    learn,
    reclassify_account,
    retrain_account,
    scores,
    stored_states,
    train_on,
)


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    monkeypatch.setattr(upkeep, "POLL_SECONDS", 0.02)
    monkeypatch.setattr(upkeep, "MIN_PAUSE_SECONDS", 0.05)
    monkeypatch.setattr(jobs, "PAUSE_SECONDS", 0.05)


def is_stale(account):
    with account.read() as tx:
        return any(staleness.marks(tx)[:2])


def retrains(account):
    with account.read() as tx:
        return len(runs.recent(tx, retrain.KIND, 1000))


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def due_schedule(store):
    job.run(store)
    age(store.account(), days=2)
    return Schedule(store, (datetime.now() + timedelta(hours=1)).time())


def test_two_servers_refresh_another_processs_labels_once(store, empty):
    (waiting,) = add_mail(empty, [Mail("m", message("spam", 100))]).ids
    add_mail(empty, labelled_mail())

    with upkeep.running(store), upkeep.running(store):
        wait_until(lambda: not is_stale(empty))

    assert (lists.row(empty, waiting).verdict, retrains(empty)) == ("spam", 1)


def test_a_single_label_only_marks_the_verdicts_stale(account):
    before = stored_states(account)[1]
    with SpamFilter.open() as spam_filter:
        spam_filter.learn(message("ham", 100), "ham")
    assert (is_stale(account), retrain.is_due(account)) == (True, False)
    assert stored_states(account)[1] == before


def test_a_label_made_during_a_reclassify_leaves_the_verdicts_stale(account):
    learn(account, message("ham", 100), "ham")
    reclassify_account(account, progress=lambda *_: learn(account, message("ham", 101), "ham"))
    assert is_stale(account)
    reclassify_account(account)
    assert not is_stale(account)


def test_a_reclassify_does_not_hide_from_a_server_that_a_retrain_is_due(store, empty):
    add_mail(empty, labelled_mail())
    reclassify_account(empty)
    assert is_stale(empty)

    with upkeep.running(store):
        wait_until(lambda: not is_stale(empty))

    assert retrains(empty) == 1


def test_spamd_alone_retrains_after_a_drag_to_junk(monkeypatch):
    monkeypatch.setenv("SPAMFILTER_WORKERS", "1")
    dragged = [Mail("m", message("spam", n), "spam") for n in range(100, 125)]
    with SpamFilter.open() as spam_filter:
        account, expected = spam_filter._account, spam_filter._store.add_account("expected")
        train_on(account, labelled_mail(10))
        train_on(expected, labelled_mail(10) + dragged)
        with daemon("--port", 0, "--allow-tell") as (_, address):
            port, headers = int(address.rpartition(":")[2]), ("Message-class: spam", "Set: local")
            for mail in dragged:
                ask(port, "TELL", mail.raw, "User: default", *headers)
            wait_until(lambda: not is_stale(account))
        assert scores(account) == pytest.approx(scores(expected))


def test_a_run_from_cron_waits_for_a_servers_night_and_reports_it(store, account, cli):
    schedule, reached, released = due_schedule(store), threading.Event(), threading.Event()

    def hold(*_):
        reached.set()
        assert released.wait(60)

    with ThreadPoolExecutor() as threads:
        server = threads.submit(schedule.run_if_due, hold)
        assert reached.wait(60)
        Schedule(store, schedule._at).run_if_due()  # a second server leaves it to the first
        threading.Timer(0.5, released.set).start()
        from_cron = cli("nightly")
        server.result()

    assert (from_cron.exit_code, "Retrained on 60 labels" in from_cron.stdout) == (0, True)
    assert [night.state for night in nights.recent(account)] == ["done", "done"]


def test_one_accounts_job_holds_up_no_other_account(store, account):
    other = store.add_account("other")
    retrain_account(account, progress=lambda *_: train_on(other, labelled_mail(5)))
    assert (retrains(other), is_stale(other)) == (1, False)


def test_only_the_newest_retrains_stay_on_record(account, monkeypatch):
    monkeypatch.setattr(retrain, "KEPT", 2)
    for _ in range(2):
        retrain_account(account)
    assert retrains(account) == 2


def test_a_large_store_waits_for_a_longer_pause_only_to_reclassify_it_all(account, monkeypatch):
    monkeypatch.setattr(jobs, "QUICKLY_RECLASSIFIED", 20)
    learn(account, message("ham", 500), "ham")
    assert jobs.pause_for(account) == jobs.PAUSE_SECONDS
    account.change_settings({"ham_cutoff": 0.1})
    assert jobs.pause_for(account) == pytest.approx(61 / 20 * jobs.PAUSE_SECONDS)
    add_mail(account, labelled_mail(2, start=100))
    assert jobs.pause_for(account) == jobs.PAUSE_SECONDS
