"""Against Debian's spamc."""

import re

import pytest

from spamfilter.app.accounts.addresses import add_address
from spamfilter.app.delivery import verdict as delivery
from spamfilter.app.delivery.service import Destination
from spamfilter.app.learning.stats import account_stats
from spamfilter.app.messages.add import add_mail
from spamfilter.mail.verdict_headers import stamped
from tests.support.made_up import labelled_mail, message
from tests.support.mime import wrapped
from tests.support.spamd_client import ask
from tests.support.steps import id_of, learn, retrain_account, train_on

SPAM, HAM = message("spam", 100), message("ham", 100)


def points(ended):
    return float(re.match(rb"(-?\d+\.\d)/5\.0\n", ended.stdout)[1])


def totals(account):
    found = account_stats(account)
    return found.messages, found.spam, found.ham


def test_ping(spamc, port):
    ended = spamc(port, "-K")
    assert (ended.returncode, ended.stdout) == (0, b"SPAMD/1.5 0\n")


def test_check_exits_1_for_spam_alone(spamc, port):
    spam, ham = spamc(port, "-c", message=SPAM), spamc(port, "-c", message=HAM)
    assert (spam.returncode, ham.returncode) == (1, 0)
    assert points(ham) < 5 <= points(spam)


def test_symbols_name_the_verdict(spamc, port):
    names = [spamc(port, "-y", message=raw).stdout for raw in (SPAM, HAM, b"\nzzz\n")]
    assert names == [b"SPAMFILTER_SPAM", b"SPAMFILTER_HAM", b"SPAMFILTER_UNSURE"]


def test_report_shows_a_sum(spamc, port):
    report = spamc(port, "-R", message=HAM).stdout.decode()
    _, headline, *rows = report.partition("\n\n")[0].splitlines()
    *parts, score = (float(row.split()[0]) for row in rows)
    assert headline.startswith("spamfilter: ham")
    assert len(parts) > 5
    assert sum(parts) == pytest.approx(score, abs=0.01)


@pytest.mark.parametrize("labels", [30, 4, 0])
@pytest.mark.parametrize("raw", [SPAM, HAM], ids=["spam", "ham"])
def test_report_ends_in_a_rule_table_that_adds_up_to_the_points(spamc, port, account, raw, labels):
    """Postal and Mailpit go by this table, and Postal fails on any other line below the dashes."""
    train_on(account, labelled_mail(labels))
    report = spamc(port, "-u", account.name, "-R", message=raw).stdout.decode()
    above, table = re.split(r"(?m)^---.*\n", report)
    rows = [re.fullmatch(r"([- ]?[\d.]+) (\w+) +(\w.*)", row) for row in table.splitlines()]
    assert "\nContent analysis details" in above
    assert sum(float(row[1]) for row in rows) == pytest.approx(float(report.partition("/")[0]))
    assert ("SPAMFILTER_BODY" in table) or labels < 30


def test_a_header_prefix_leaves_the_usual_headers_alone(spamc, start):
    raw = b"X-Spam-Flag: YES\n" + HAM
    copy = spamc(start(header_prefix="X-Mine"), message=raw).stdout
    assert copy.startswith(b"X-Mine-Checker-Version:") and copy.endswith(raw)


def test_report_if_spam_is_empty_for_ham(spamc, port):
    assert b"spamfilter: spam" in spamc(port, "-r", message=SPAM).stdout
    ended = spamc(port, "-r", message=HAM)
    assert (ended.returncode, ended.stdout) == (0, b"")


@pytest.mark.parametrize("options", [[], ["--headers"]], ids=["process", "headers"])
@pytest.mark.parametrize(
    "raw",
    [
        SPAM,
        HAM.replace(b"\n", b"\r\n"),
        b"From a@example.org Mon Mar  2 09:00:00 2026\nX-Spam-Flag: YES\n" + HAM,
        b"no header\n\nbut two paragraphs\n",
        b"Subject: mixed line ends\n\r\nfirst\n\nsecond\n",
        HAM + b"\xfe\xff" * 150_000,
    ],
    ids=["spam", "crlf", "forged", "headerless", "mixed", "binary"],
)
def test_the_whole_message_comes_back_stamped(spamc, port, store, options, raw):
    ended = spamc(port, *options, message=raw)
    assert ended.stdout == stamped(
        raw, delivery.classify_for_delivery(Destination(store.account()), raw)
    )


@pytest.mark.parametrize("options", [[], ["--headers"]], ids=["process", "headers"])
def test_oversize_mail_is_judged_by_its_beginning(spamc, start, store, options):
    raw = b"X-Spam-Status: No, verdict=ham\n" + SPAM + b"cash prize\n" * 100_000
    ended = spamc(start(max_size=1000), "-s", "2000000", *options, message=raw)
    stamp = delivery.classify_for_delivery(Destination(store.account()), raw[:1000])
    assert (ended.returncode, ended.stdout, stamp.is_spam) == (0, stamped(raw, stamp), True)


def test_another_unix_user_sees_no_evidence_and_teaches_nothing(start, account, another_unix_user):
    port, forged = start(allow_tell=True, keep=True), b"X-Spam-Flag: YES\n" + SPAM
    for user in ("default", account.name, "stranger"):
        answer = ask(port, "REPORT", SPAM, f"User: {user}")
        assert (answer.headers[1], answer.body) == ("Spam: False ; 0.0 / 5.0", b"")
        assert ask(port, "PROCESS", forged, f"User: {user}").body == SPAM
        for named in (user, f"{user}\tINBOX\tJunk"):
            told = ask(port, "TELL", SPAM, f"User: {named}", "Message-class: spam", "Set: local")
            assert told.status.startswith("SPAMD/1.0 77 ")
    assert totals(account) == (0, 0, 0)


def test_a_stranger_reads_no_figure_of_an_unchosen_fallback(start, account):
    port, named = start(), "User: stranger@example.net"
    assert b"Yes, score=5.0 required=5.0 verdict=spam\n" in ask(port, "PROCESS", SPAM, named).body
    assert ask(port, "CHECK", SPAM, named) == ask(port, "CHECK", SPAM, "User: default")
    assert b"log-odds" in ask(start(account="default"), "PROCESS", SPAM, named).body


def test_an_address_of_several_accounts(spamc, start, store, account, eventually):
    port, other = start(allow_tell=True, keep=True), store.add_account(f"new-{account.name}")
    train_on(account, labelled_mail(8))
    for holder in (account, other):
        user = ["-u", add_address(holder, f"info@{account.name}.example")]

    report = spamc(port, *user, "-R", message=SPAM).stdout
    assert report.startswith(b"5.0/5.0\nspamfilter: spam, for several accounts")
    assert re.findall(rb"SPAMFILTER_\w+", report) == [b"SPAMFILTER_CUTOFF"]
    assert spamc(port, *user, "-L", "ham", message=SPAM).returncode != 0
    eventually(lambda: (totals(account), totals(other)) == ((17, 8, 8), (1, 0, 0)))


def test_teaching_is_off_unless_allowed(spamc, port, account):
    assert spamc(port, "-u", account.name, "-L", "spam", message=SPAM).returncode != 0
    assert totals(account) == (0, 0, 0)


def test_teach_repeat_correct_and_forget(spamc, start, account):
    port = start(allow_tell=True)
    copy = spamc(port, message=SPAM).stdout

    def teach(what, raw):
        said = spamc(port, "-u", account.name, "-L", what, message=raw).stdout
        return b"successfully" in said, totals(account)

    assert teach("spam", SPAM) == (True, (1, 1, 0))
    assert teach("spam", copy) == (False, (1, 1, 0))
    assert teach("ham", copy) == (True, (1, 0, 1))
    assert teach("forget", SPAM) == (True, (1, 0, 0))
    assert teach("forget", SPAM) == (False, (1, 0, 0))


def test_report_and_revoke_teach_locally(spamc, start, account):
    port = start(allow_tell=True)
    spamc(port, "-u", account.name, "-C", "report", message=SPAM)
    spamc(port, "-u", account.name, "-C", "revoke", message=HAM)
    assert totals(account) == (2, 1, 1)


def test_new_labels_retrains_and_settings_are_seen_without_a_restart(spamc, port, account):
    steps = [
        lambda: None,
        lambda: add_mail(account, labelled_mail(8)),
        lambda: retrain_account(account),
        lambda: learn(account, SPAM, "ham"),
        lambda: account.change_settings({"engine": "multinomial"}),
    ]
    seen = set()
    for step in steps:
        step()
        copy = spamc(port, "-u", account.name, message=SPAM).stdout
        assert copy == stamped(SPAM, delivery.classify_for_delivery(Destination(account), SPAM))
        seen.add(copy)
    assert len(seen) == len(steps)


def test_each_user_has_an_account_and_strangers_get_the_servers(spamc, start, account):
    def verdict(port, user):
        return spamc(port, "-y", "-u", user, message=SPAM).stdout.removeprefix(b"SPAMFILTER_")

    usual, other = start(), start(account=account.name)
    assert verdict(usual, "nobody") == verdict(other, "default") == b"SPAM"
    assert verdict(usual, account.name.upper()) == verdict(other, "nobody") == b"UNSURE"


def test_strict_users_refuses_strangers(spamc, start):
    port = start(strict_users=True)
    assert ask(port, "CHECK", SPAM, "User: nobody").status.startswith("SPAMD/1.0 67 ")
    assert spamc(port, "-u", "nobody", message=SPAM).returncode > 1
    assert b"X-Spam-Flag: YES" in spamc(port, "-u", "default", message=SPAM).stdout


def test_a_wrapper_is_kept_whole_as_it_was_scored(spamc, start, account, eventually):
    spamc(start(keep=True), "-c", "-u", account.name, message=wrapped(HAM))
    eventually(lambda: totals(account) != (0, 0, 0))
    assert id_of(account, wrapped(HAM))


def test_checked_mail_is_stored_only_with_keep(spamc, start, account, eventually):
    spamc(start(), "-u", account.name, message=HAM)
    port = start(keep=True)
    for raw in (SPAM, SPAM):
        spamc(port, "-c", "-u", account.name, message=raw)
    eventually(lambda: totals(account) != (0, 0, 0))
    assert totals(account) == (1, 0, 0)
