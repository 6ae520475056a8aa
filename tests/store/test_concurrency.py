import random
from concurrent.futures import ProcessPoolExecutor

import pytest

from spamfilter import SpamFilter
from spamfilter.app.accounts.accounts import Store
from spamfilter.app.learning.stats import account_stats
from spamfilter.app.messages.add import add_mail
from tests.support.made_up import labelled_mail, message
from tests.support.mishaps import processes
from tests.support.steps import find_faults, reclassify_account, retrain_account, scores

WORKERS, EACH = 3, 4
CONTESTED = message("spam", 900)


def label_untidily(url, worker):
    """Its own mail ends rightly labelled; one message is fought over by all."""
    rng = random.Random(worker)
    with SpamFilter.open(url) as spam_filter:
        for mail in labelled_mail(EACH, start=worker * EACH):
            spam_filter.learn(mail.raw, rng.choice(["spam", "ham"]))
            spam_filter.learn(CONTESTED, rng.choice(["spam", "ham"]))
            if rng.random() < 0.3:
                spam_filter.forget(mail.raw)
            spam_filter.learn(mail.raw, mail.label)
        spam_filter.learn(CONTESTED, "spam")


def test_processes_that_label_during_retrains_end_with_exact_counts(database_url, tmp_path):
    with ProcessPoolExecutor(WORKERS, processes) as pool:
        working = [pool.submit(label_untidily, database_url, n) for n in range(WORKERS)]
        with Store.open(database_url) as store:
            account = store.account()
            while not all(job.done() for job in working):
                retrain_account(account)
                reclassify_account(account)
                assert find_faults(account) == []
    for job in working:
        job.result()

    with Store.open(database_url) as store, Store.open(f"sqlite:///{tmp_path}/tidy.db") as tidy:
        account, stats = store.account(), account_stats(store.account())
        assert (stats.spam, stats.ham) == (WORKERS * EACH + 1, WORKERS * EACH)
        assert find_faults(account) == []
        add_mail(tidy.account(), labelled_mail(WORKERS * EACH))
        add_mail(tidy.account(), labelled_mail(1, start=900)[1:])
        for each in (account, tidy.account()):
            retrain_account(each)
        assert scores(account) == pytest.approx(scores(tidy.account()), abs=1e-9)
