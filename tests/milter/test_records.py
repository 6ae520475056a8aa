import pytest

from spamfilter.app.accounts.addresses import add_address
from spamfilter.app.delivery.records import own_deliveries
from spamfilter.app.delivery.verdict import SHARED_TERM
from spamfilter.app.scoring.classifier import classify
from tests.support.made_up import labelled_mail, message
from tests.support.steps import train_on


def test_each_account_has_one_record_of_the_stamped_verdict_and_its_own_score(
    server,
    store,
    account,
    eventually,
):
    raw = message("spam", 700)
    train_on(account, labelled_mail(8))
    untrained = store.add_account(f"new-{account.name}@example.net")
    own = [add_address(account, f"{account.name}@{name}.example") for name in "ab"]

    assert b"verdict=spam" in server.send(raw, *own, untrained.name).added
    eventually(lambda: own_deliveries(account, "", 0, 9))

    ((record, _),), ((other, _),) = (own_deliveries(a, "", 0, 9) for a in (account, untrained))
    assert (record.door, record.verdict, other.verdict) == ("milter", "spam", "spam")
    assert record.score == pytest.approx(classify(account, raw).score)
    assert other.score == pytest.approx(classify(untrained, raw).score)
    assert (list(map(tuple, other.terms)), other.recipient) == ([(SHARED_TERM, 0)], untrained.name)
    assert SHARED_TERM not in dict(record.terms)
