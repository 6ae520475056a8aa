import math

import numpy as np
import pytest

from spamfilter.app.accounts.accounts import Store
from spamfilter.app.accounts.settings import Settings
from spamfilter.app.delivery import verdict
from spamfilter.app.delivery.service import Recipient
from spamfilter.app.scoring import verdicts
from spamfilter.app.scoring.verdicts import Result
from spamfilter.mail.verdict_headers import Stamp
from spamfilter.spamd import bodies
from tests.support.made_up import labelled_mail, message
from tests.support.steps import learn, train_on


@pytest.mark.parametrize("cutoff", [0.5, 0.9, 0.95, 0.999999])
def test_five_points_or_more_is_exactly_spam(cutoff):
    settings, edge = Settings(spam_cutoff=cutoff), math.log(cutoff / (1 - cutoff))
    steps = [-900, -1, -0.04, -1e-12, -1e-16, 0, 1e-16, 1e-12, 0.04, 1, 900]
    scores = edge + np.array(steps)
    decided = verdicts.decide(scores, settings, np.True_, np.False_)
    results = [
        Result(name, verdicts.probability_of(score), score, None)
        for name, score in zip(decided, scores, strict=True)
    ]
    stamps = [verdict.stamp_for(result, settings) for result in results]
    shown = [float(f"{stamp.points:.1f}") for stamp in stamps]
    assert [points >= 5 for points in shown] == [stamp.is_spam for stamp in stamps]
    assert shown == sorted(shown)
    assert (shown[2], shown[-3]) == (4.9, 5.0)


def test_a_point_is_a_unit_of_log_odds():
    assert verdict.stamp_for(Result("ham", 0.1, -2.25, None), Settings(spam_cutoff=0.5))[1] == 2.7


def test_unsure_with_a_high_score_stays_below_five():
    assert verdict.stamp_for(Result("unsure", 1.0, 80.0, "few"), Settings()).points == 4.9


def test_a_report_is_printable_ascii():
    with Store.open() as store:
        account, raw = store.account(), message("spam", 1, "выигрыш " * 30)
        account.change_settings({"engine": "multinomial"})
        train_on(account, labelled_mail(2))
        learn(account, raw, "spam")
        report = bodies.classify("REPORT", Recipient(None), store, raw).body.decode()
    assert "\\u0432" in report
    assert "Too little to go on" in report
    assert report.isascii() and report.replace("\n", "").isprintable()


@pytest.mark.parametrize(
    ("votes", "expected"),
    [
        ([("a", 1, "spam"), ("b", 2, "unsure"), ("c", 3, "ham")], "ham"),
        ([("a", 1, "spam"), ("b", 2, "unsure")], "unsure"),
        ([("a", 1, "spam"), ("b", None, "unsure"), (None, None, "ham")], "spam"),
        ([("a", 1, "spam"), (None, 1, "ham")], "spam"),
        ([("a", 1, "spam"), (None, 2, "ham")], "ham"),
        ([("a", None, "unsure"), ("b", None, "unsure")], "unsure"),
    ],
)
def test_several_accounts_get_the_mildest_opinion_and_no_figures(votes, expected):
    copies = [verdict.Delivered(Stamp(v, 3, 0.5, 7), name, "", voter) for name, voter, v in votes]
    assert verdict.common_stamp(copies) == Stamp(expected, 5 * (expected == "spam"), None, None)
