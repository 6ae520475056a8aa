"""A site's accounts get their nights in several processes."""

import multiprocessing

import pytest

from spamfilter.app.nightly import job
from spamfilter.app.parallel import in_processes
from spamfilter.app.upkeep import nights
from spamfilter.errors import Cancelled
from spamfilter.store.schema import contents
from tests.support.made_up import labelled_mail
from tests.support.steps import reclassify_account, train_on, work_for_ever


@pytest.fixture
def site(store):
    accounts = [store.add_account(f"user{n}") for n in range(job.MIN_ACCOUNTS_TO_SPREAD)]
    for size, account in enumerate(accounts, 5):
        train_on(account, labelled_mail(size))
    return accounts


def test_each_account_gets_its_own_night_and_one_failure_stops_no_other(store, site, monkeypatch):
    with site[1].write() as tx:
        tx.execute(contents.update().where(tx.owns(contents)).values(compressed=b"x"))
    monkeypatch.setattr(job, "_night", None)  # so that only a worker can give an account its night

    outcomes = job.run(store, workers=2)

    assert [outcome.account for outcome in outcomes] == site
    assert [outcome.figures.labelled for outcome in outcomes] == [10, 0, 14, 16, 18]
    assert "damaged" in outcomes[1].error
    states = [nights.recent(account)[0].state for account in site]
    assert states == ["done", "failed", "done", "done", "done"]
    assert reclassify_account(site[0]).changed == 0


def test_if_a_worker_is_killed_the_other_accounts_get_their_nights_here(store, site):
    others = set(multiprocessing.active_children())

    def kill_the_workers(stage, done, total):
        if stage == "Going through the accounts":
            for worker in set(multiprocessing.active_children()) - others:
                worker.kill()

    outcomes = job.run(store, workers=2, progress=kill_the_workers)

    assert [outcome.error for outcome in outcomes] == [None] * len(site)
    assert {nights.recent(account)[0].state for account in site} == {"done"}


def test_workers_stop_when_their_parent_is_told_to():
    def cancel():
        raise Cancelled

    with pytest.raises(Cancelled):  # and it returns, though the work never would
        list(in_processes(work_for_ever, [1, 2, 3], 2, cancel))
