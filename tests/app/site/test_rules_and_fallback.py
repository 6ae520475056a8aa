from base64 import b64encode

import pytest

from spamfilter.app.accounts.addresses import add_address
from spamfilter.app.delivery.service import Recipient, UnknownUserError, destinations_of
from spamfilter.app.delivery.verdict import classify_for_delivery
from spamfilter.app.inbox import lists
from spamfilter.app.learning import site_model
from spamfilter.app.scoring.classifier import classify
from spamfilter.app.scoring.explanation import explain
from spamfilter.app.senders.rules import change_rules
from spamfilter.app.senders.sent import record_sent
from spamfilter.mail.gtube import GTUBE
from spamfilter.spamd import bodies
from spamfilter.terms import Engine
from tests.support.command_line import run, run_json
from tests.support.made_up import message
from tests.support.nights import store_unlabelled
from tests.support.recipes import recipe
from tests.support.senders import received, sent
from tests.support.steps import reclassify_account

TESTS = [
    f"Subject: test\n\nIt is\n{GTUBE}\n".encode(),
    f"From: ann@bank.example\nContent-Type: text/html\n\n<p>{GTUBE}</p>".encode(),
    b"Content-Transfer-Encoding: base64\n\n" + b64encode(GTUBE.encode()),
    f"Subject: {GTUBE}\n\nlunch".encode(),
]


def rule_terms(account, raw):
    return [token.token for token in explain(account, raw).tokens if token.field == "rule"]


def delivered(store, raw, *recipient, **options):
    (destination,) = destinations_of(store, Recipient(*recipient, **options))
    return classify_for_delivery(destination, raw).verdict


def report(store, raw, *recipient):
    return bodies.classify("REPORT", Recipient(*recipient), store, raw).body.decode()


@pytest.mark.parametrize("has_rule", [False, True])
def test_gtube_is_always_spam(store, empty, has_rule):
    if has_rule:
        change_rules(empty, {"ann@bank.example": "allow"})
    ids = store_unlabelled(empty, *TESTS)
    assert {lists.row(empty, key).verdict for key in ids} == {"spam"}
    assert reclassify_account(empty).changed == 0
    for raw in TESTS:
        assert {classify(empty, raw, engine).verdict for engine in Engine} == {"spam"}
        assert rule_terms(empty, raw) == ["rule:GTUBE"]
        assert delivered(store, raw, "stranger@a.test") == "spam"
    assert run_json("classify", "-", given=TESTS[0])[0]["verdict"] == "spam"
    assert not rule_terms(empty, f"\n{GTUBE[:-1]}".encode())


def test_site_rules_hold_for_everyone_below_their_own(store, empty):
    ann, raw = store.add_account("ann"), received("news@shop.example")
    (key,) = store_unlabelled(ann, raw)

    run(*recipe("block --site", "running-it-for-others.md").split()[1:], "news@shop.example")
    assert lists.row(ann, key).verdict == "spam"
    assert rule_terms(empty, raw) == ["rule:site block news@shop.example"]
    assert delivered(store, raw, "stranger") == "spam"
    assert not run_json("senders", "list")

    change_rules(ann, {"@shop.example": "allow"})
    assert rule_terms(ann, raw) == ["rule:allow @shop.example"]
    run("senders", "allow", "--site", "news@shop.example")
    assert classify(empty, raw).verdict == "ham"
    run("senders", "remove", "--site", "news@shop.example")
    assert classify(empty, raw).verdict == "unsure"
    assert "--site" in run("senders", "remove", "--site", "@shop.example", status=1).stderr


def test_the_site_model_scores_users_who_have_no_account(store, colleagues, empty):
    spam = message("spam", 900)
    change_rules(empty, {"@example.org": "allow"})
    assert delivered(store, spam, "stranger") == "unsure"
    site_model.rebuild(store, ())

    assert [delivered(store, spam, user) for user in ("stranger", "new@a.test", None)] == [
        "spam"
    ] * 3
    assert "site:model" in report(store, spam, "stranger")
    assert delivered(store, spam, "stranger", "default") == "spam"
    assert delivered(store, spam, "default") == "unsure"  # allowed, but not verified
    for recipient, to_store in ((Recipient("new", strict=True), False), (Recipient("new"), True)):
        with pytest.raises(UnknownUserError):
            destinations_of(store, recipient, to_store=to_store)


class TestWithoutASiteModel:
    @pytest.fixture
    def url(self):
        return ""

    @pytest.mark.parametrize("fallback", [None, "default"])
    def test_the_fallback_keeps_its_owners_rules_and_correspondents(self, store, account, fallback):
        change_rules(account, {"@bank.example": "allow"})
        record_sent(account, [sent("friend@club.example")])
        mail = received("a@bank.example"), received("friend@club.example")
        owners = ["unsure", "unsure"]  # as neither is verified
        for user in ("login", "me@home.test", None):  # a single user, by any name
            assert [delivered(store, raw, user, fallback) for raw in mail] == owners
        add_address(account, "me@home.test")
        assert [delivered(store, raw, "you@home.test", fallback) for raw in mail] == ["spam"] * 2

        store.add_account("ann")
        assert [delivered(store, raw, "login", fallback) for raw in mail] == ["spam"] * 2
        assert [delivered(store, raw, "me@home.test", fallback) for raw in mail] == owners
        assert "rule:allow" in report(store, mail[0], "default", fallback)
        for raw in (*mail, b"From: ham1@example.org\n\n"):
            assert "example" not in report(store, raw, "login", fallback)
