import random

import pytest

from spamfilter.app.inbox import lists
from spamfilter.app.learning import track_record
from spamfilter.app.learning.labels import label_messages, undo_action
from spamfilter.app.messages.add import add_mail, add_message
from spamfilter.app.messages.delete import delete_messages
from spamfilter.app.scoring.classifier import classify
from spamfilter.app.scoring.explanation import explain
from spamfilter.app.scoring.impersonation import resemblances_of
from spamfilter.app.scoring.senders import OWN_DIGEST, STRANGER
from spamfilter.app.senders.known import update_known_senders
from spamfilter.app.senders.rules import change_rules
from spamfilter.app.senders.sent import record_sent
from spamfilter.app.upkeep.refresh import refresh
from spamfilter.importers import Mail
from spamfilter.mail.authentication import SenderClaim
from spamfilter.store.senders import claims, known
from tests.support.fixtures.stores import on_both_databases
from tests.support.senders import received, sent
from tests.support.steps import find_faults, reclassify_account, stored_states

ADDRESS = "alerts@harbourbank.example"
BANK, AUNT = f"Harbour Bank <{ADDRESS}>", "Edna Moss <edna@gmail.com>"
STRICT, LENIENT = "fail (p=reject)", "fail (p=none)"
LIST, LINK = "List-Id: <talk.lists.example>\n", b"https://login.evil.example/a\n"
FORGED = "sender:fails DMARC as harbourbank.example"
FORWARDED = "sender:forwarded, and fails DMARC as harbourbank.example"
LOOKALIKE = "sender:look-alike of harbourbank.example"
NAME = "sender:bears the name of harbourbank.example"
PROGRAM = b"begin 644 plan.pdf.exe\n#35H`\n`\nend\n"


@pytest.fixture
def account(trained):
    for sender in (BANK, AUNT):
        add_message(trained, good(sender), "ham", "test")
    return trained


def good(sender, outcome="pass", headers=""):
    return received(sender, outcome, "ham", headers)


def judged(account, raw):
    why = explain(account, raw)
    assert why.prior + sum(token.evidence for token in why.tokens) == pytest.approx(why.score)
    return why.verdict, *(t.token for t in why.tokens if t.field in ("sender", "rule"))


def copies():
    """One message for each way of pretending to be the bank."""
    return [
        good(BANK, STRICT),
        good(BANK, LENIENT),
        good(BANK, STRICT, LIST),
        good("alerts@harbourbnak.example"),
        good("Harbour Bank <a@else.example>") + LINK,
    ]


@on_both_databases
def test_the_verdict_of_each_row_for_raw_and_stored_mail(account):
    cases = [
        (good(BANK), "ham"),
        (good("news@mail.harbourbank.example", None), "ham"),
        (good(BANK, STRICT), "spam", FORGED),
        (good("a@mail.harbourbank.example", STRICT), "spam", FORGED),
        (good("<a b@harbourbank.example>", STRICT), "spam", FORGED),
        (good(BANK, LENIENT), "unsure", FORGED),
        (received(BANK, LENIENT), "spam", FORGED),
        (good(BANK, STRICT, LIST), "unsure", FORWARDED),
        (good("alerts@harbourbnak.example"), "unsure", LOOKALIKE),
        (received("alerts@harbourbnak.example"), "spam", LOOKALIKE),
        (good("Harbour Bank <a@else.example>") + LINK, "unsure", NAME),
        (good("Harbour Bank <a@else.example>", headers="Reply-To: b@c.example\n"), "unsure", NAME),
        (good(f'"{ADDRESS}" <a@else.example>') + LINK, "unsure", NAME),
        (
            good("Edna Moss <e.moss@gmail.com>") + LINK,
            "unsure",
            "sender:bears the name of edna@gmail.com",
        ),
        (good("Harbour Bank <a@else.example>") + b"https://harbourbank.example/a", "ham"),
        (good("Edna Moss <edna@else.example>"), "ham"),
        (good("pat@ymail.com"), "ham"),
        (good(BANK) + PROGRAM, "unsure", "sender:disguised program"),
        (good("a@else.example", STRICT), "ham"),
    ]

    assert [judged(account, raw) for raw, *_ in cases] == [case[1:] for case in cases]
    ids = add_mail(account, [Mail("test", raw) for raw, *_ in cases]).ids
    reclassify_account(account)
    states = stored_states(account)
    for key, (raw, verdict, *_) in zip(ids, cases, strict=True):
        assert states[key].verdict == verdict
        assert states[key].score == pytest.approx(classify(account, raw).score, abs=1e-4)
    assert not find_faults(account)


@pytest.mark.parametrize(("ham", "spam"), [(0.2, 0.99), (0.9, 0.91), (1e-9, 1 - 1e-9)])
def test_only_a_strict_policy_junks_whatever_the_cutoffs(account, ham, spam):
    account.change_settings({"ham_cutoff": ham, "spam_cutoff": spam})

    strict, *others = (classify(account, raw) for raw in copies())

    assert strict.verdict == "spam" and strict.probability >= spam
    for result in others:
        assert result.verdict == "unsure" and ham < result.probability < spam
        assert "harbourbank.example" in result.note


def test_the_textbook_engines_have_no_such_term(account):
    assert {classify(account, raw, "multinomial").verdict for raw in copies()} == {"ham"}


@pytest.mark.parametrize("place", range(6))
def test_one_good_label_ends_it_until_the_label_is_taken_back(account, place):
    first, second = ([*copies(), good(BANK) + PROGRAM][place] for _ in range(2))

    action = add_message(account, first, "ham", "test").action
    assert judged(account, second) == ("ham",)

    undo_action(account, action.id)
    assert classify(account, second).impersonation


def test_a_lists_good_mail_excuses_any_failure_by_that_list_and_no_other(account):
    add_message(account, good("a@else.example", STRICT, LIST), "ham", "test")

    assert judged(account, good(BANK, STRICT, LIST)) == ("ham",)
    assert judged(account, good(BANK, STRICT, LIST.replace("talk", "x"))) == ("unsure", FORWARDED)
    assert judged(account, good(BANK, STRICT)) == ("spam", FORGED)


def test_a_domain_is_not_held_to_dmarc_by_mail_without_a_good_label_or_a_trusted_pass(account):
    add_message(account, good("a@shop.example"), None, "test")
    add_message(account, received("a@shop.example", "pass", "ham", server="x.example"), "ham", "")

    assert judged(account, good("a@shop.example", STRICT)) == ("ham",)


def test_those_whom_the_owner_writes_to_or_allows_are_no_lookalikes(account):
    record_sent(account, [sent("a@ironworks.example, a@harbourbank.com")])
    change_rules(account, {"@harbourbank.net": "allow"})

    assert judged(account, good("a@ironw0rks.example"))[1:] == (
        "sender:look-alike of ironworks.example",
    )
    assert judged(account, good("b@harbourbank.com")) == ("ham",)
    assert judged(account, good("b@harbourbank.net"))[0] == "ham"


def test_no_rule_or_trust_makes_a_disguised_program_ham(account):
    record_sent(account, [sent("edna@gmail.com")])
    change_rules(account, {ADDRESS: "allow"})

    assert {judged(account, good(sender) + PROGRAM)[0] for sender in (BANK, AUNT)} == {"unsure"}


def test_no_account_knows_anothers_senders(store, account):
    other = store.add_account("ann")

    assert not any(classify(other, raw).impersonation for raw in copies())


@on_both_databases
def test_junking_copies_leaves_the_real_sender_good_and_trusted(account):
    record_sent(account, [sent(ADDRESS)])
    text = b"Subject: Statement\n\nYour statement is ready in online banking at Quay Street.\n"

    def with_text(raw):
        return raw.partition(b"Subject:")[0] + text

    for raw in (*copies(), *copies()):
        add_message(account, with_text(raw) + LINK, "spam", "test")
    real = with_text(good(BANK))

    for _ in range(2):
        assert judged(account, real)[0] == "ham"
        assert {"sender:correspondent", "sender:imitated by spam"} == {*judged(account, real)[1:]}
        assert judged(account, with_text(good(BANK, None)))[0] != "ham"
        refresh(account, force_retrain=True)

    add_message(account, received(BANK, "pass"), "spam", "test")
    assert judged(account, real) == ("spam",)


def test_the_figures_for_accuracy_leave_the_term_out(account):
    (key,) = add_mail(account, [Mail("test", good(BANK, STRICT))]).ids
    assert lists.row(account, key).verdict == "spam"

    label_messages(account, [key], "ham")

    assert "lost" not in [outcome.kind for outcome in track_record.outcomes(account)]


@on_both_databases
def test_the_index_follows_every_change_exactly_and_keeps_nothing_of_deleted_mail(empty):
    def index():
        with empty.read() as tx:
            return known.whole(tx)

    rng = random.Random(0)
    ids = add_mail(empty, [Mail("test", raw) for raw in (*copies(), good(BANK), good(AUNT))]).ids
    for _ in range(25):
        action = label_messages(empty, rng.sample(ids, 2), rng.choice(["ham", "ham", "spam", None]))
        if action.id and rng.random() < 0.3:
            undo_action(empty, action.id)
        followed = index()
        update_known_senders(empty)
        assert followed == index()
    assert index()

    delete_messages(empty, ids)

    assert index() == {}


def test_a_retrain_finds_the_imitations_whatever_the_order_of_the_labels(empty):
    (key,) = add_message(empty, good(BANK, STRICT), "spam", "test").ids
    add_message(empty, good(BANK), "ham", "test")

    refresh(empty, force_retrain=True)

    with empty.read() as tx:
        assert known.imitations(tx) == {key: "harbourbank.example"}


def test_the_work_for_a_message_does_not_grow_with_the_store(account):
    ids = add_mail(account, [Mail("test", raw) for raw in (*copies(), good(BANK))]).ids

    def steps():
        """Count the instructions that SQLite runs."""
        taken = []
        with account.read() as tx:
            driver = tx.connection.connection.driver_connection
            driver.set_progress_handler(lambda: taken.append(1), 1)
            resemblances_of(tx, claims.of(tx, ids), [STRANGER] * len(ids))
            driver.set_progress_handler(None, 1)
        return len(taken)

    before = steps()
    more = [good(sender) for n in range(150) for sender in (BANK, f"No {n} <a@firm{n}.example>")]
    add_mail(account, [Mail("test", raw, "ham") for raw in more])

    assert steps() < 1.1 * before


def test_at_a_large_provider_only_the_known_address_is_held_to_dmarc(account):
    stranger = "pat@gmail.com"
    assert judged(account, good(stranger, STRICT)) == ("ham",)

    add_message(account, good(stranger, STRICT), "ham", "test")
    forged = good(AUNT, STRICT)
    assert judged(account, forged) == ("spam", "sender:fails DMARC as edna@gmail.com")

    add_message(account, forged, "spam", "test")
    assert "sender:imitated by spam" in judged(account, received(AUNT, "pass"))


def test_junked_copies_make_no_other_spam_from_the_real_address_ham(account):
    for raw in copies():
        add_message(account, raw, "spam", "test")
    stolen = received(BANK, "pass")

    (key,) = add_mail(account, [Mail("test", stolen)]).ids

    assert judged(account, stolen) == ("unsure", "sender:imitated by spam")
    assert lists.row(account, key).verdict == "unsure"


@on_both_databases
def test_a_forgery_that_is_learned_in_bulk_ends_no_protection_until_it_is_confirmed(account):
    inbox = [good(BANK, STRICT), *(good(BANK) for _ in range(25))]
    learned = add_mail(account, [Mail("test", raw, "ham") for raw in inbox]).ids[0]
    (key,) = add_mail(account, [Mail("test", good(BANK, STRICT))]).ids
    refresh(account)
    assert judged(account, good(BANK, STRICT)) == ("unsure", FORGED)

    action = label_messages(account, [learned], "ham")
    assert lists.row(account, key).verdict == "ham"

    undo_action(account, action.id)
    assert lists.row(account, key).verdict == "unsure"


def test_a_domain_whose_good_mail_often_fails_is_left_to_the_model(account):
    inbox = [good(BANK, outcome) for outcome in (STRICT, "pass", "pass") * 8]
    add_mail(account, [Mail("test", raw, "ham") for raw in inbox])

    assert judged(account, good(BANK, STRICT)) == ("ham",)


@pytest.mark.parametrize("senders", [(OWN_DIGEST, STRANGER), (STRANGER, OWN_DIGEST)])
def test_a_digest_and_another_message_with_its_claim_are_told_apart_in_one_batch(account, senders):
    claim = SenderClaim("digest@example.org", "", "", has_program=True)
    with account.read() as tx:
        found = resemblances_of(tx, [claim, claim], senders)
    assert [bool(one.impersonation) for one in found] == [one is STRANGER for one in senders]
