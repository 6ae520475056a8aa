import pytest

from spamfilter.app import accounts
from spamfilter.app.delivery.service import Recipient, UnknownUserError, account_for
from spamfilter.errors import SpamFilterError


@pytest.fixture
def url():
    return ""


@pytest.mark.parametrize("user", ["stranger", None])
def test_the_fallback_stores_only_for_a_single_user_or_by_the_operators_choice(store, empty, user):
    assert account_for(store, Recipient(user), to_store=True) == empty
    ann = store.add_account("ann")

    assert account_for(store, Recipient(user)) == empty
    assert account_for(store, Recipient(user, "ann"), to_store=True) == ann
    assert account_for(store, Recipient("ANN"), to_store=True) == ann
    with pytest.raises(UnknownUserError, match="--account"):
        account_for(store, Recipient(user), to_store=True)


def test_names_that_differ_in_case_are_refused_but_an_older_pair_opens(store, monkeypatch):
    lower = store.add_account("ann")
    for name in ("Ann", "Default"):
        with pytest.raises(SpamFilterError, match="letter case"):
            store.add_account(name)

    monkeypatch.setattr(accounts, "_refuse_clash", lambda *_: None)
    upper, default = store.add_account("Ann"), store.account()

    found = [account_for(store, Recipient(user)) for user in ("ann", "Ann", "ANN")]
    assert found == [lower, upper, default]
