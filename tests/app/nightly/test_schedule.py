import threading
import time as clock
from datetime import UTC, datetime, time, timedelta

import pytest

from spamfilter.app import server as upkeep
from spamfilter.app.accounts.accounts import Store
from spamfilter.app.learning import retrain
from spamfilter.app.nightly import job
from spamfilter.app.nightly import schedule as night_schedule
from spamfilter.app.nightly.schedule import Schedule, last_due
from spamfilter.app.upkeep import nights
from spamfilter.config import load_config
from spamfilter.errors import SpamFilterError
from tests.support.nights import age


@pytest.fixture
def url():
    return ""


@pytest.fixture
def in_berlin():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")
        clock.tzset()
        yield
    clock.tzset()


def in_an_hour():
    return (datetime.now() + timedelta(hours=1)).time()


def states(account):
    return [night.state for night in nights.recent(account)]


@pytest.mark.parametrize("start", [datetime(2026, 3, 27, 12), datetime(2026, 10, 23, 12)])
def test_each_day_has_one_due_time_when_the_clocks_change(in_berlin, start):
    moments = [start.replace(tzinfo=UTC) + timedelta(minutes=10 * n) for n in range(4 * 144)]
    due = sorted({last_due(time(2, 30), moment) for moment in moments})
    assert [moment.astimezone().day for moment in due] == list(range(start.day, start.day + 5))
    assert due[0].astimezone().time() == due[-1].astimezone().time() == time(2, 30)


def test_a_store_that_never_ran_it_waits_for_the_next_night(store, monkeypatch):
    age(account := store.account(), days=5)
    schedule = Schedule(store, in_an_hour())
    schedule.run_if_due()
    assert states(account) == []
    monkeypatch.setattr(night_schedule, "now", lambda: datetime.now(UTC) + timedelta(hours=3))
    for _ in range(2):
        schedule.run_if_due()
    assert states(account) == ["done"]


def test_missed_nights_are_caught_up_once(store):
    account = store.account()
    job.run(store)
    age(account, days=5)
    for _ in range(2):
        Schedule(store, in_an_hour()).run_if_due()
    assert states(account) == ["done", "done"]


def test_a_night_that_is_cut_off_is_tried_only_once_more(store, monkeypatch):
    def die(*_):
        raise SystemExit

    account = store.account()
    monkeypatch.setattr(retrain, "rebuild", die)
    for start in (lambda: job.run(store), Schedule(store, in_an_hour()).run_if_due):
        with pytest.raises(SystemExit):
            start()
    Schedule(store, in_an_hour()).run_if_due()
    assert states(account) == ["failed", "failed"]


def test_the_thread_catches_up_and_stops_with_the_server(store, account, monkeypatch):
    def endless(account, workers, progress):
        started.set()
        while True:
            progress("Retraining", 0, None)
            clock.sleep(0.01)

    started = threading.Event()
    job.run(store)
    age(account, days=2)
    monkeypatch.setattr(retrain, "rebuild", endless)
    with upkeep.running(store):
        assert started.wait(60)
    assert states(account) == ["failed", "done"]

    monkeypatch.setenv("SPAMFILTER_NIGHTLY_AT", "off")
    with Store.open() as unscheduled, upkeep.running(unscheduled):
        assert "nightly job" not in [thread.name for thread in threading.enumerate()]


def test_the_time_is_read_as_people_write_it(home):
    def read(value):
        (home / "config.toml").write_text(f"nightly_at = {value}")
        return load_config().nightly_at

    home.mkdir()
    assert {read(v) for v in ('"4:30"', '"04.30"', "04:30:00", '"4:30 AM"')} == {time(4, 30)}
    assert [read(v) for v in ("4", '"12am"', '"11pm"')] == [time(4), time(0), time(23)]
    assert read('"Off"') is read("false") is None
    for wrong in ('"25:00"', '"13pm"', '"soon"', "4.3", "true"):
        with pytest.raises(SpamFilterError, match="nightly_at"):
            read(wrong)
