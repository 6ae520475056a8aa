import threading

import pytest

from spamfilter.app.inbox import lists
from spamfilter.app.learning import retrain as retraining
from spamfilter.app.learning.labels import label_messages
from spamfilter.app.messages.add import add_mail
from spamfilter.errors import StoreError
from spamfilter.importers import Mail
from spamfilter.web.views import jobs
from tests.support.forms import text_of
from tests.support.made_up import labelled_mail, message
from tests.support.steps import finish_jobs


@pytest.fixture
def queue(app):
    return jobs.of(app)


@pytest.fixture
def paused(monkeypatch):
    """Holds a retrain at a report of progress. `paused.wait()` meets it there, then frees it."""
    barrier, retrain = threading.Barrier(2, timeout=60), retraining.rebuild

    def slowly(account, workers, progress):
        progress("Retraining", 1200, 3400)
        barrier.wait()
        barrier.wait()
        return retrain(account, workers, progress)

    monkeypatch.setattr(retraining, "rebuild", slowly)
    return barrier


def test_without_javascript_a_retrain_shows_progress_then_what_changed(
    account, client, paused, queue
):
    add_mail(account, [Mail("m", message("spam", n)) for n in (100, 101)])
    add_mail(account, labelled_mail())

    assert client.post("/retrain").location == "/model"
    paused.wait()
    page = client.get("/model")
    assert text_of(page, "#job") == "Retraining: 1,200 of 3,400"
    assert '<noscript><meta http-equiv="refresh"' in page.text
    paused.wait()
    finish_jobs(queue)

    page = client.get("/model")
    assert "Retrained on 30 spam and 30 good" in text_of(page, "#job")
    assert "2 verdicts changed. 2 from unsure to spam" in text_of(page, "#job")
    assert "http-equiv" not in page.text


def test_labels_do_not_wait_for_a_job_and_many_make_one_refresh(trained, queue, paused):
    queue.retrain(trained)
    paused.wait()
    for message_id in (1, 2, 3):
        label_messages(trained, [message_id], None)
        queue.refresh(trained)
    paused.wait()
    finish_jobs(queue)
    assert (queue.status(trained).state, queue.status(trained).finished) == ("idle", 2)


def test_a_refresh_retrains_after_bulk_labels_and_rescores(account, queue):
    (waiting,) = add_mail(account, [Mail("m", message("spam", 100))]).ids
    add_mail(account, labelled_mail())
    queue.refresh(account)
    finish_jobs(queue)
    assert (retraining.is_due(account), lists.row(account, waiting).verdict) == (False, "spam")


@pytest.mark.parametrize(
    ("fault", "shown"), [(StoreError("The disk is full."), "disk is full"), (KeyError(), "log")]
)
def test_a_failure_is_shown_and_the_next_job_runs(account, client, queue, fault, shown):
    def fail(*_, **__):
        raise fault

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("spamfilter.app.upkeep.refresh.reclassify_as_marked", fail)
        queue.retrain(account)
        finish_jobs(queue)
    assert shown in text_of(client.get("/model"), "#job")
    queue.retrain(account)
    finish_jobs(queue)
    assert "Retrained" in text_of(client.get("/model"), "#job")


def test_closing_stops_a_retrain_and_leaves_the_old_model(account, queue, paused):
    add_mail(account, labelled_mail())
    queue.retrain(account)
    paused.wait()
    queue.close(timeout=0)
    paused.wait()
    finish_jobs(queue)
    assert (retraining.is_due(account), queue.status(account).error) == (True, None)
