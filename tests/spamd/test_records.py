import logging
import re
from concurrent.futures import ThreadPoolExecutor, wait

import pytest

from spamfilter.app import operators
from spamfilter.app.accounts.accounts import Store
from spamfilter.app.delivery.recorder import Recorder, record_synced
from spamfilter.app.delivery.records import own_deliveries
from spamfilter.app.delivery.service import Destination
from spamfilter.app.delivery.verdict import deliver
from spamfilter.app.learning.stats import account_stats
from tests.support.made_up import labelled_mail, message
from tests.support.spamd_client import ask
from tests.support.steps import train_on

SPAM = message("spam", 700, "zzbody")


@pytest.fixture
def user(account):
    train_on(account, labelled_mail(8))
    return f"User: {account.name}"


def records(account):
    return [record for record, _ in own_deliveries(account, "", 0, 9)]


def test_each_delivery_gets_a_record_and_a_line_without_its_text(
    port, account, user, eventually, caplog
):
    caplog.set_level(logging.INFO, "spamfilter.activity")
    answers = [ask(port, verb, SPAM, user) for verb in ("CHECK", "REPORT", "PROCESS")]
    eventually(lambda: len(records(account)) == 3)

    first, *others = records(account)
    assert all(f"Spam: True ; {first.points:.1f} / 5.0" in answer.headers for answer in answers)
    assert [record.terms for record in others] == [first.terms] * 2 and len(first.terms) == 10
    line = (
        f"spamfilter delivery door=spamd account={account.name} verdict=spam "
        rf"points={first.points:.1f} seconds=[\d.]+ message_id=spam700@example.org"
    )
    assert [bool(re.fullmatch(line, each)) for each in caplog.messages] == [True] * 3


def test_a_locked_store_holds_up_the_record_and_not_the_reply(port, account, user, eventually):
    with account.write():
        assert ask(port, "CHECK", SPAM, user).headers[0].startswith("Spam: True")
        assert records(account) == []
    eventually(lambda: records(account))


def test_mail_that_passes_on_a_fault_is_counted(start, store, eventually):
    def passed():
        return sum(
            c.deliveries for c in operators.delivery_counts(store) if c.outcome == "unchecked"
        )

    before = passed()
    ask(start(account="removed"), "CHECK", SPAM)
    eventually(lambda: passed() == before + 1)


def test_a_disabled_account_gets_verdicts_and_cannot_teach(start, account, user):
    port = start(allow_tell=True)
    operators.set_disabled(account, True)
    before = account_stats(account)

    assert ask(port, "CHECK", SPAM, user).headers[0].startswith("Spam: True")
    assert " 67 " in ask(port, "TELL", SPAM, user, "Message-class: ham", "Set: local").status
    assert " 67 " in ask(port, "TELL", message("spam", 1), user, "Remove: local").status
    assert account_stats(account) == before


@pytest.mark.parametrize("door", ["spamd", "imap"])
def test_the_last_records_wait_for_a_locked_store(store, account, user, monkeypatch, door):
    monkeypatch.setenv("SPAMFILTER_LOCK_TIMEOUT", "0.02")
    copy = deliver(Destination(account), SPAM)

    def deliver_and_stop():
        if door == "imap":
            with Store.open() as impatient:
                record_synced(impatient.account(account.name), [SPAM], in_junk=False)
        else:
            with Recorder(door) as recorder:
                recorder.note(0.1, [copy])

    with ThreadPoolExecutor(1) as thread, account.write():
        assert not wait([thread.submit(deliver_and_stop)], timeout=0.3).done
    assert [record.door for record in records(account)] == [door]
