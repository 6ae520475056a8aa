import math

import pytest

from spamfilter.app.accounts.addresses import add_address
from spamfilter.app.delivery.verdict import stamp_for
from spamfilter.app.inbox import lists
from spamfilter.app.learning import track_record
from spamfilter.app.learning.labels import label_messages, undo_action
from spamfilter.app.learning.stats import account_stats
from spamfilter.app.messages.add import add_mail, add_message
from spamfilter.app.messages.delete import delete_messages
from spamfilter.app.scoring.classifier import classify, classify_all
from spamfilter.app.scoring.explanation import explain
from spamfilter.app.scoring.sender_term import ALLOWED_BUT_SPAM
from spamfilter.app.scoring.senders import sender_of, stored_senders
from spamfilter.app.senders.rules import change_rules, list_rules
from spamfilter.app.senders.sent import record_sent
from spamfilter.app.upkeep.refresh import refresh
from spamfilter.importers import Mail
from spamfilter.importers.attached import attached_to
from spamfilter.importers.sender_patterns import parse_pattern
from spamfilter.mail import parse
from spamfilter.mail.authentication import claim_of
from spamfilter.mail.gtube import GTUBE
from spamfilter.terms import Engine
from tests.support.made_up import labelled_mail
from tests.support.mime import forwarded, mail, multipart, wrapped
from tests.support.senders import OWNER, received, results, sent
from tests.support.steps import find_faults, id_of, train_on

CLIENT, BANK = "ann@client.example", "alerts@bank.example"
REPLY = "References: <0@else.example>\n <1@firm.example> <2@else.example>\n"


def terms(account, raw, engine=None):
    tokens = explain(account, raw, engine).tokens
    return {t.token: t.evidence for t in tokens if t.field in ("rule", "sender")}


def store_all(account, raws):
    return add_mail(account, [Mail("test", raw) for raw in raws]).ids


def test_who_is_trusted_and_how_far(account):
    record_sent(account, [sent(f"{CLIENT}, pat@gmail.com")])
    cases = [
        (received(CLIENT, "pass"), "unsure", ["sender:correspondent"]),
        (received(CLIENT, "pass", "ham"), "ham", ["sender:correspondent"]),
        (received(CLIENT), "unsure", ["sender:unverified correspondent"]),
        (received(CLIENT, "fail", headers=REPLY), "spam", []),
        (received(CLIENT, "fail", "ham"), "ham", []),
        (received("bob@client.example", "pass"), "spam", []),
        (received("bob@client.example", "pass", headers=REPLY), "unsure", ["sender:colleague"]),
        (received("bob@client.example", headers=REPLY), "spam", ["sender:reply"]),
        (received("eve@gmail.com", "pass", headers=REPLY), "spam", ["sender:reply"]),
        (received("eve@evil.example", "pass", headers=REPLY), "spam", ["sender:reply"]),
    ]

    found = [(classify(account, raw).verdict, list(terms(account, raw))) for raw, _, _ in cases]

    assert found == [(verdict, names) for _, verdict, names in cases]
    assert terms(account, cases[-1][0]) == {"sender:reply": -1.0}
    assert not terms(account, cases[0][0], "multinomial")


def test_a_forward_of_labelled_spam_makes_no_correspondent(account):
    for label in ("spam", "ham"):
        add_message(account, f"Subject: Offer of {label}\n\nHello".encode(), label, "test")

    record_sent(account, [sent(BANK, subject="Fwd: FW: Offer of spam")])
    record_sent(account, [sent(CLIENT, subject="Fwd: Offer of ham")])

    assert not terms(account, received(BANK, "pass"))
    assert terms(account, received(CLIENT, "pass"))


def test_a_doubtful_spam_label_ends_trust_only_when_confirmed(empty):
    misfiled, new = received(CLIENT, "pass", "ham"), received(CLIENT, "pass")
    record_sent(empty, [sent(CLIENT)])
    train_on(empty, [*labelled_mail(40), Mail("junk", misfiled, "spam")])
    assert classify(empty, new).verdict != "spam"

    confirmed = label_messages(empty, [id_of(empty, misfiled)], "spam")
    assert not terms(empty, new)

    undo_action(empty, confirmed.id)
    assert terms(empty, new)


def test_the_owners_own_address_earns_nothing_unless_verified(account):
    record_sent(account, [sent(OWNER)])
    assert not terms(account, received(OWNER, headers=REPLY))
    assert terms(account, received(OWNER, "pass"))

    change_rules(account, {"@firm.example": "allow"})
    add_address(account, "sales@firm.example")
    for own in (OWNER, "owner+x@firm.example", "sales@firm.example"):
        assert not terms(account, received(own))
    assert terms(account, received("other@firm.example"))


def test_the_most_specific_rule_wins_and_outranks_trust(account):
    record_sent(account, [sent(CLIENT)])
    rules = {"@bank.example": "allow", "@ads.bank.example": "block", "me@ads.bank.example": "allow"}
    change_rules(account, rules | {"@client.example": "block"})
    cases = [
        (received(BANK, "pass"), "ham"),
        (received("a@mail.bank.example", "pass"), "ham"),
        (received(BANK, "fail"), "spam"),
        (received("a@notbank.example"), "spam"),
        (received(f'"{BANK}" <a@evil.example>'), "spam"),
        (received("a@ads.bank.example", like="ham"), "spam"),
        (received("me@ads.bank.example", "pass"), "ham"),
        (received("me@ads.bank.example", "fail", "ham"), "spam"),
        (received(CLIENT, "pass", "ham"), "spam"),
    ]

    for engine in Engine:
        assert [classify(account, raw, engine).verdict for raw, _ in cases] == [v for _, v in cases]


@pytest.mark.parametrize("labels_of_each_class", [0, 30])
@pytest.mark.parametrize(("ham", "spam"), [(0.2, 0.99), (1e-9, 1 - 1e-9), (0.9, 0.91)])
def test_the_sum_the_probability_the_points_and_stored_verdicts_agree(account, ham, spam):
    account.change_settings({"ham_cutoff": ham, "spam_cutoff": spam})
    raws = [
        received(BANK, "pass"),
        received("a@evil.example", like="ham"),
        received(CLIENT, "pass"),
    ]
    raws += [received(CLIENT), received(BANK)]
    ids = store_all(account, raws[:2])
    record_sent(account, [sent(CLIENT)])
    change_rules(account, {BANK: "allow", "@evil.example": "block"})
    refresh(account)
    ids += store_all(account, raws[2:])
    in_bulk = [result for _, result in classify_all(account, [Mail("test", raw) for raw in raws])]

    for raw, row, result in zip(raws, lists.rows(account, ids), in_bulk, strict=True):
        why = explain(account, raw)
        assert why.prior + sum(token.evidence for token in why.tokens) == pytest.approx(why.score)
        assert why.probability == pytest.approx(1 / (1 + math.exp(-why.score)))
        assert (why.verdict == "spam") == (why.probability >= spam)
        assert (why.verdict == "ham") == (why.probability <= ham) or why.note
        assert (why.verdict == "spam") == (stamp_for(why, account.settings()).points >= 5)
        assert row.verdict == result.verdict == why.verdict
        assert (row.score, result.score) == pytest.approx((why.score, why.score))
    assert [result.verdict for result in in_bulk[:2]] == ["ham", "spam"]
    assert "spam" not in [result.verdict for result in in_bulk[2:]]


def test_unverified_mail_from_a_domain_that_normally_verifies_has_failed(account):
    change_rules(account, {BANK: "allow"})
    store_all(account, [received(BANK, "pass", "ham") for _ in range(2)])
    assert classify(account, received(BANK)).verdict == "unsure"

    ids = store_all(account, [received(BANK, "pass"), *(received(BANK) for _ in range(20))])

    assert classify(account, received(BANK)).verdict == "spam"
    assert [row.verdict for row in lists.rows(account, ids[:2])] == ["ham", "spam"]
    with account.read() as tx:
        real, forged = stored_senders(tx, ids[:2])
    assert (real.is_trusted, real.has_failed) == (True, False)
    assert (forged.is_trusted, forged.has_failed) == (False, True)


def test_a_spam_label_ends_trust_unless_that_mail_failed(account):
    record_sent(account, [sent(CLIENT)])
    probe = received(CLIENT, "pass")
    add_message(account, received(CLIENT, "fail"), "spam", "test")
    assert terms(account, probe)

    action = add_message(account, received(CLIENT), "spam", "test").action
    record_sent(account, [sent(CLIENT)])
    assert not terms(account, probe)

    undo_action(account, action.id)
    assert terms(account, probe)


def test_an_unverified_forgery_from_a_verifying_domain_ends_no_trust(account):
    record_sent(account, [sent(CLIENT)])
    store_all(account, [received(CLIENT, "pass", "ham") for _ in range(3)])

    add_message(account, received(CLIENT), "spam", "test")

    assert terms(account, received(CLIENT, "pass"))


def test_rules_and_trust_teach_nothing_and_are_not_counted_as_accuracy(account):
    probe = received("a@else.example")
    before = account_stats(account), classify(account, probe)
    record_sent(account, [sent(CLIENT)])
    change_rules(account, {BANK: "allow"})
    refresh(account, force_retrain=True)
    assert (account_stats(account), classify(account, probe)) == before

    (message_id,) = store_all(account, [received(BANK, "pass")])
    label_messages(account, [message_id], "ham")
    assert [outcome.kind for outcome in track_record.outcomes(account)] == ["lost"]

    label_messages(account, [message_id], None)
    assert lists.row(account, message_id).verdict == "ham"


def test_undo_puts_back_only_what_no_later_change_replaced(account):
    first = change_rules(account, {BANK: "allow", CLIENT: "allow"})
    second = change_rules(account, {BANK: "block"})
    assert change_rules(account, {BANK: "block"}) == (None, 0)
    store_all(account, [raw := received(BANK)])
    delete_messages(account, [id_of(account, raw)])  # which tidies the history

    undone = undo_action(account, second.action_id)
    assert dict(list_rules(account)) == {BANK: "allow", CLIENT: "allow"}
    undo_action(account, undone.id)
    undo_action(account, first.action_id)
    assert dict(list_rules(account)) == {BANK: "block"}


@pytest.mark.parametrize("line_end", [b"\n", b"\r\n"])
@pytest.mark.parametrize(("outcome", "expected"), [("pass", "unknown"), ("fail", "failed")])
def test_a_message_inside_another_can_fail_but_is_never_verified(
    account, outcome, expected, line_end
):
    one, other = (received(CLIENT, outcome).replace(b"\n", line_end) for _ in range(2))
    (attached,) = attached_to([Mail("report", multipart(mail("See"), forwarded(other)))])

    ids = store_all(account, [wrapped(one), attached.raw])

    assert ids == [id_of(account, one), id_of(account, other)]
    with account.read() as tx:
        assert [sender.verification for sender in stored_senders(tx, ids)] == [expected] * 2
    assert not find_faults(account)


@pytest.mark.parametrize(("past_cutoff", "verdict"), [(4, "ham"), (6, "unsure")])
def test_an_allow_rule_clears_unverified_mail_that_is_only_just_spam(account, past_cutoff, verdict):
    raw = received(BANK)
    cutoff = 1 / (1 + math.exp(past_cutoff - classify(account, raw).score))
    account.change_settings({"spam_cutoff": cutoff})
    assert classify(account, raw).verdict == "spam"

    change_rules(account, {BANK: "allow"})

    assert classify(account, raw).verdict == verdict


def test_spam_under_an_allow_rule_is_unsure_unless_it_is_verified(account):
    change_rules(account, {BANK: "allow"})

    for engine in Engine:
        result = classify(account, received(BANK), engine)
        assert (result.verdict, result.note) == ("unsure", ALLOWED_BUT_SPAM)
        assert classify(account, received(BANK, like="ham"), engine).verdict == "ham"
        assert classify(account, received(BANK, "pass"), engine).verdict == "ham"


@pytest.mark.parametrize("outcome", ["pass", "fail"])
def test_a_server_that_is_not_yet_trusted_leaves_a_sender_unknown_and_allowed(account, outcome):
    change_rules(account, {BANK: "allow"})
    train_on(account, [Mail("test", received(BANK, "pass", "ham"), "ham") for _ in range(3)])
    renamed = received(BANK, outcome, "ham", server="mx2.example.net")

    assert sender_of(account, claim_of(parse(renamed))).verification == "unknown"
    assert list(terms(account, renamed)) == [f"rule:allow {BANK}"]
    assert classify(account, renamed).verdict == "ham"


def bounce(message_id, to, form):
    returned = sent(to, message_id).decode()
    report = f"Content-Type: message/delivery-status\n\nFinal-Recipient: rfc822; {to}\n"
    body = f"\n{returned}"
    if form != "text":
        parts = f"--b\n{report}\n--b\nContent-Type: {form}\n\n{returned}\n--b--\n"
        body = f"Content-Type: multipart/report; boundary=b\n\n{parts}"
    return f"From: MAILER-DAEMON@far.example\nSubject: Returned mail\n{body}".encode()


@pytest.mark.parametrize("form", ["message/rfc822", "text/rfc822-headers", "text"])
def test_the_bounce_of_the_owners_own_mail_is_not_junked_with_backscatter(account, form):
    record_sent(account, [sent(CLIENT)])
    for number in range(10):
        add_message(account, bounce(f"<{number}@x.example>", "a@x.example", form), "spam", "test")
    own = bounce("<1@firm.example>", CLIENT, form)

    for raw in (own, results("a@far.example", "fail").encode() + own):
        assert classify(account, raw).verdict == "unsure"
        assert list(terms(account, raw)) == ["sender:bounce"]
    assert classify(account, bounce("<2@firm.example>", CLIENT, form)).verdict == "spam"
    assert "sender:bounce" not in terms(account, bounce("<1@firm.example>", "a@x.example", form))


@pytest.mark.parametrize(
    ("typed", "covered", "other"),
    [
        ("@shop.example", 'Shop <"offers"@shop.example>', '"a@shop.example"@evil.example'),
        ("@shop.example", '"two words"@shop.example', '"@shop.example" <a@evil.example>'),
        ("offers@shop.example", '"A \\" B" <"off\\ers"@shop.example>', '"offer"@shop.example'),
        ('"a b"@shop.example', '<"a b"@shop.example>', "b@shop.example"),
        ("@straße.example", "a@xn--strae-oqa.example", "a@strasse.example"),
        ("@strasse.example", "a@strasse.example", "a@straße.example"),
        ("@οδός.example", "a@xn--pxavk3b.example", "a@οδόσ.example"),
    ],
)
def test_a_rule_covers_its_sender_however_it_is_spelled_and_no_other(empty, typed, covered, other):
    change_rules(empty, {parse_pattern(typed): "block"})

    ids = store_all(empty, [received(covered), received(other)])

    assert [row.verdict for row in lists.rows(empty, ids)] == ["spam", "unsure"]


@pytest.mark.parametrize(
    "rest",
    [
        f"Subject: Re: Test\n\nIt works.\n\n> {GTUBE}",
        f"Subject: Test\n\nIt works.\n\n> {GTUBE}",
        f"Subject: AW: {GTUBE}\n\nIt works.",
        f"In-Reply-To: <1@a>\nContent-Type: text/html\n\nYes.<blockquote>{GTUBE}</blockquote>",
        f"Subject: Fwd: Test\n\n{GTUBE}",
        f"Subject: Test\n\nYes.\n-----Original Message-----\n{GTUBE}",
        f"Return-Path: <>\nSubject: Returned mail\n\n{GTUBE}",
    ],
)
def test_quoting_the_test_string_is_no_test(account, rest):
    change_rules(account, {CLIENT: "allow"})
    raw = f"{results(CLIENT, 'pass')}From: {CLIENT}\n{rest}\n".encode()

    assert classify(account, raw).verdict == "ham"
