from spamfilter.app.accounts.addresses import add_address
from spamfilter.app.delivery.records import own_deliveries
from spamfilter.app.delivery.verdict import MILDER_TERM
from tests.support.made_up import labelled_mail, message
from tests.support.steps import train_on


def test_each_account_has_one_record_of_the_verdict_that_was_stamped(
    server,
    store,
    account,
    eventually,
):
    train_on(account, labelled_mail(8))
    untrained = store.add_account(f"new-{account.name}@example.net")
    own = [add_address(account, f"{account.name}@{name}.example") for name in "ab"]

    assert b"verdict=unsure" in server.send(message("spam", 700), *own, untrained.name).added
    eventually(lambda: own_deliveries(account, "", 0, 9))

    ((record, _),), ((other, _),) = (own_deliveries(a, "", 0, 9) for a in (account, untrained))
    assert (record.door, record.verdict, other.verdict) == ("milter", "unsure", "unsure")
    assert (record.terms[0][0], other.recipient) == (MILDER_TERM, untrained.name)
