"""Good mail of a kind that no label speaks for, and good mail that quotes a spam."""

import random

import pytest

from spamfilter.app.inbox import lists
from spamfilter.app.learning.labels import label_messages
from spamfilter.app.messages.add import add_mail
from spamfilter.app.scoring.classifier import classify
from spamfilter.app.scoring.explanation import explain
from spamfilter.app.scoring.ordinary import file_name
from spamfilter.app.scoring.score import NOT_BY_LABELS, ORDINARY, QUOTING
from spamfilter.importers import Mail
from spamfilter.terms import Engine
from tests.support.made_up import OWN_WORDS, message
from tests.support.ordinary import FOLDER, ordinary_mail, packed_counts
from tests.support.steps import reclassify_account, retrain_account, train_on

NOTICES = {
    "receipt": """Thank you for your order. We have received your payment, and we will let you know
        as soon as your parcel is on its way. You can view your order and download your invoice in
        your account. If you have any questions, please contact our customer service.""",
    "reset": """We received a request to reset the password for your account. Click the link below
        to choose a new password. This link will expire in one hour. If you did not request this,
        you can safely ignore this email, and your password will not be changed.""",
    "German": """Vielen Dank für Ihre Bestellung. Wir haben Ihre Zahlung erhalten und informieren
        Sie, sobald Ihr Paket unterwegs ist. Ihre Rechnung finden Sie in Ihrem Kundenkonto. Bei
        Fragen wenden Sie sich bitte an unseren Kundenservice. Mit freundlichen Grüßen""",
}
LURE = " ".join(f"lure{letter}{other}" for letter in "abcdefgh" for other in "abcde")
CLOSING = """You can manage your preferences or unsubscribe at any time. Read our privacy policy and
    terms of service. This is an automated message, so please do not reply. All rights reserved."""


def mail_from(sender, subject, text):
    heading = f"From: {sender}\nSubject: {subject}\nContent-Type: text/plain; charset=utf-8"
    return f"{heading}\n\n{text}\n".encode()


def notice(kind):
    return mail_from("service@shop.example", "Your account", f"{NOTICES[kind]} {CLOSING}")


def phishing(number):
    """Spam that borrows about half of a notice's words, as today's spam does."""
    rng = random.Random(number)
    words = list(NOTICES.values())[number % len(NOTICES)].split()
    borrowed = rng.sample(words, len(words) // 2)
    text = " ".join([*borrowed, LURE, *rng.sample(OWN_WORDS["spam"], 6)])
    return mail_from(f"alert{number % 9}@lure.example", "Your account", text)


@pytest.fixture
def owner(empty):
    """Keeps only personal mail, and has a Junk folder of phishing."""
    good = [Mail("test", message("ham", n), "ham") for n in range(60)]
    train_on(empty, good + [Mail("test", phishing(n), "spam") for n in range(60)])
    return empty


def terms(account, raw, engine=None):
    return {t.token: t.evidence for t in explain(account, raw, engine).tokens if not t.is_token}


@pytest.mark.parametrize("stemming", [False, True])
def test_the_shipped_counts_are_those_of_the_shipped_mail(stemming):
    shipped = (FOLDER / file_name(stemming)).read_bytes()

    assert shipped == packed_counts(stemming), "run: python -m tests.support.ordinary"


def test_the_shipped_mail_is_as_the_manual_describes_it():
    assert len(ordinary_mail()) == 949
    assert len(list(FOLDER.glob("*.mbox"))) == 18


def test_a_first_notice_is_unsure_by_one_named_term_and_its_imitation_is_junked(owner):
    for kind in NOTICES:
        why, lowered = explain(owner, notice(kind)), terms(owner, notice(kind))

        assert (why.verdict, list(lowered)) == ("unsure", [ORDINARY])
        assert why.score - lowered[ORDINARY] > 4.6 > why.score > 0
        assert why.prior + sum(token.evidence for token in why.tokens) == pytest.approx(why.score)
    assert {classify(owner, phishing(n)).verdict for n in range(100, 120)} == {"spam"}


def test_it_makes_no_ham_whatever_the_cutoffs_and_leaves_good_mail_as_it_is(owner):
    assert terms(owner, message("ham", 900)) == {}

    owner.change_settings({"spam_cutoff": 0.9999, "ham_cutoff": 0.985})

    result = classify(owner, notice("receipt"))
    assert (result.verdict, result.note) == ("unsure", NOT_BY_LABELS)


def test_it_is_no_label_and_no_part_of_a_textbook_engine(owner):
    for engine in set(Engine) - {Engine.ADAPTIVE}:
        assert terms(owner, notice("receipt"), engine) == {}
    known = {t.token: t.ham_messages for t in explain(owner, notice("receipt")).tokens}
    assert known["invoice"] == known["unsubscribe"] == 0


@pytest.mark.parametrize("stemming", [False, True])
def test_stored_mail_gets_the_same_score(owner, stemming):
    owner.change_settings({"stemming": stemming})
    retrain_account(owner)
    raws = [*map(notice, NOTICES), phishing(100)]
    ids = add_mail(owner, [Mail("test", raw) for raw in raws]).ids
    expected = pytest.approx([classify(owner, raw).score for raw in raws])

    assert ORDINARY in terms(owner, raws[0])
    assert [lists.row(owner, key).score for key in ids] == expected
    reclassify_account(owner)
    assert [lists.row(owner, key).score for key in ids] == expected


def test_the_newsletters_of_a_sender_that_the_owner_keeps_marking_are_junked(owner):
    def newsletter(number):
        text = f"{list(NOTICES.values())[number % 2]} Issue {number} of the Fernway post. {CLOSING}"
        return mail_from("Fernway <post@fernway.example>", f"Fernway post {number}", text)

    assert classify(owner, newsletter(0)).verdict == "unsure"
    for number in range(4):
        label_messages(owner, add_mail(owner, [Mail("test", newsletter(number))]).ids, "spam")

    assert classify(owner, newsletter(10)).verdict == "spam"
    retrain_account(owner)
    assert classify(owner, newsletter(10)).verdict == "spam"


def test_good_mail_that_quotes_or_forwards_a_spam_is_unsure(owner):
    spam = phishing(100).decode().partition("\n\n")[2]
    quoting = mail_from("ham1@example.org", "Re: lunch", f"Is this real?\n\n> {spam}")
    forward = mail_from("ham1@example.org", "Fwd: Your account", spam)

    for raw in (quoting, forward):
        why = explain(owner, raw)
        assert why.verdict == "unsure"
        assert why.score - terms(owner, raw)[QUOTING] > 4.6
    posing = mail_from("alert1@lure.example", "Re: Your account", f"{LURE}\n\n> {spam}")
    assert classify(owner, posing).verdict == "spam"


def test_the_lift_does_not_junk_a_forwarded_spam(empty):
    good = [Mail("test", message("ham", n), "ham") for n in range(200)]
    train_on(empty, good + [Mail("test", phishing(n), "spam") for n in range(6)])
    spam = phishing(100).decode().partition("\n\n")[2]

    why = explain(empty, mail_from("ham1@example.org", "Fwd: Your account", spam))

    assert (why.verdict, why.lift > 2) == ("unsure", True)
