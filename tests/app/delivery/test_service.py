from concurrent.futures import ThreadPoolExecutor

import pytest

from spamfilter.app.accounts import accounts
from spamfilter.app.accounts.addresses import add_address
from spamfilter.app.delivery import service
from spamfilter.app.delivery.service import (
    Destination,
    Recipient,
    UnknownUserError,
    destinations_of,
)
from spamfilter.errors import SpamFilterError
from spamfilter.terms import NOBODY


@pytest.fixture
def url():
    return ""


def destination_of(store, recipient, **options):
    (destination,) = destinations_of(store, recipient, **options)
    return destination


def account_for(store, recipient, **options):
    return destination_of(store, recipient, **options).account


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


def test_a_recipient_is_found_however_it_is_spelled(store, empty):
    users = {
        "alice": ["alice", "Alice+lists", "alice@a.test", "<ALICE+x+y@A.Test.>", "info@c.test"],
        "alice@b.test": ["Alice@B.test", "alice+a@b.test"],
        "o'brien@a.test": ["O'Brien+x@a.test", '"o\'brien"@a.test'],
        "zoe": ["zoë@bücher.test", "ZOE\u0308@xn--bcher-kva.test"],
        "c++": ["c++"],
    }
    made = {name: store.add_account(name) for name in users}
    add_address(made["alice"], "Alice Adams <Alice@a.test>")
    add_address(made["alice"], "info+old@c.test")
    add_address(made["zoe"], "zoë@xn--bcher-kva.test")

    for name, spellings in users.items():
        for user in spellings:
            assert destination_of(store, Recipient(user), to_store=True) == Destination(made[name])
    for user in ("alice@c.test", "info", "@a.test", "+", "\0@a.test", "a@xn--", "a@" + "b" * 999):
        assert destination_of(store, Recipient(user)) == (empty, True, True)


def test_the_fallback_is_logged_once_and_never_for_a_single_user(store, empty, caplog):
    service._warn_once.cache_clear()
    account_for(store, Recipient("login"))
    assert not caplog.records
    store.add_account("ann")
    for _ in range(2):
        account_for(store, Recipient("ann@a.test"))
    assert caplog.text.count("'ann@a.test' has no account") == 1


def test_delivery_makes_accounts_for_listed_domains_up_to_a_limit(store, empty, monkeypatch):
    add_address(empty, "info@a.test")
    monkeypatch.setenv("SPAMFILTER_ACCOUNT_DOMAINS", '["@A.test", "b.test"]')
    monkeypatch.setattr(service, "MAX_ACCOUNTS_BY_DELIVERY", 3)
    users = ["New+x@a.test", "new@a.test", "info@a.test", "a/b@a.test", "new@sub.a.test", "new"]
    with accounts.Store.open() as site:
        found = [account_for(site, Recipient(user)).name for user in users]
        assert found == ["new@a.test"] * 2 + ["default"] * 4
        assert account_for(site, Recipient("new@b.test", strict=True)).name == "new@b.test"
        assert destination_of(site, Recipient("late@b.test")).is_fallback


def test_first_deliveries_at_once_make_one_account(store, monkeypatch):
    monkeypatch.setenv("SPAMFILTER_ACCOUNT_DOMAINS", "a.test")
    with accounts.Store.open() as site, ThreadPoolExecutor(4) as threads:
        found = set(threads.map(account_for, [site] * 4, [Recipient("new@a.test")] * 4))
        assert found == set(site.accounts())


def test_the_default_account_is_made_only_to_store_a_single_users_mail(store):
    assert account_for(store, Recipient("me")).id == NOBODY
    assert store.accounts() == []
    assert account_for(store, Recipient("me"), to_store=True).name == "default"


def test_a_stranger_makes_no_default_account_beside_a_named_one(store):
    ann = store.add_account("ann")
    assert account_for(store, Recipient("bo")).id == NOBODY
    with pytest.raises(UnknownUserError):
        account_for(store, Recipient("bo"), to_store=True)
    assert store.accounts() == [ann]
