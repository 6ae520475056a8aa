"""One core, many doors: the same labels leave the same store at each."""

from contextlib import closing

import pytest

from spamfilter import SpamFilter
from spamfilter.app.accounts import credentials
from spamfilter.app.accounts.accounts import Store
from spamfilter.app.inbox import lists
from spamfilter.app.learning.stats import account_stats
from spamfilter.app.messages.add import add_mail
from spamfilter.app.upkeep.refresh import refresh
from spamfilter.imap.sync.run import sync
from spamfilter.importers import Mail
from spamfilter.web import create_app
from spamfilter.web.views import jobs
from tests.support.command_line import run
from tests.support.fixtures.web import signed_in
from tests.support.imap.dovecot import HOST, Dovecot, Person
from tests.support.imap.steps import add
from tests.support.made_up import labelled_mail, message
from tests.support.spamd_client import ask, daemon
from tests.support.steps import finish_jobs, id_of, scores, train_on

NEW = [message("spam", 100, "rarity"), message("ham", 100, "oddity"), message("spam", 101)]
OLDER = message("ham", 3)
LABELS = [(NEW[0], "spam"), (NEW[1], "spam"), (NEW[1], "ham"), (OLDER, "spam"), (NEW[0], None)]


def python(_store, account, labels=LABELS):
    with SpamFilter.open(account=account.name) as spam_filter:
        for raw, label in labels:
            spam_filter.learn(raw, label) if label else spam_filter.forget(raw)
    refresh(account)  # as a running server would


def command_line(_store, account):
    for raw, label in LABELS:
        command = ["train", f"--{label}"] if label else ["forget"]
        run("--account", account.name, *command, "-", given=raw)


def json_api(store, account):
    app = create_app(store)
    client = app.test_client()
    client.environ_base["HTTP_AUTHORIZATION"] = f"Bearer {credentials.new_token(account)}"
    with closing(jobs.of(app)) as background:
        for raw, label in LABELS:
            if label:
                client.post(f"/api/v1/messages?label={label}", data=raw)
            else:
                client.delete(f"/api/v1/messages/{id_of(account, raw)}/label")
        finish_jobs(background)


def inbox(store, account):
    app = create_app(store)
    client = signed_in(app, account)
    with closing(jobs.of(app)) as background:
        for raw, label in LABELS:
            client.post(
                "/label", data={"message_id": id_of(account, raw), "label": label or "none"}
            )
        finish_jobs(background)


def spamd(_store, account):
    with daemon("--port", 0, "--allow-tell") as (_, address):
        for raw, label in LABELS:
            headers = [f"Message-class: {label}", "Set: local"] if label else ["Remove: local"]
            ask(int(address.rpartition(":")[2]), "TELL", raw, f"User: {account.name}", *headers)
    refresh(account)


def contents(account):
    rows = lists.rows(account, lists.everything_in(account, "all"))
    mail = [(row.subject, row.label, row.label_source, row.verdict, row.score) for row in rows]
    return account_stats(account), scores(account), mail


@pytest.fixture
def twins(monkeypatch):
    """A store with two accounts that hold the same mail."""
    monkeypatch.setenv("SPAMFILTER_WORKERS", "1")
    with Store.open() as store:
        accounts = store.add_account("expected"), store.account()
        for account in accounts:
            train_on(account, labelled_mail(10))
            add_mail(account, [Mail("m", raw) for raw in NEW])
        yield store, *accounts


@pytest.mark.parametrize("door", [command_line, json_api, inbox, spamd])
def test_each_door_leaves_the_store_that_python_leaves(twins, door):
    store, expected, account = twins
    python(store, expected)
    assert contents(account) != contents(expected)

    door(store, account)

    assert contents(account) == contents(expected)


def test_moves_in_a_mail_client_leave_the_store_that_python_leaves(
    twins, need_program, monkeypatch
):
    store, expected, account = twins
    python(store, expected, [(NEW[1], "spam"), (NEW[1], "ham")])
    with Dovecot.running(need_program("dovecot")) as server:
        monkeypatch.setenv("SPAMFILTER_IMAP_CA_FILE", str(server.ca_file))
        person = Person(server)
        monkeypatch.setenv("SPAMFILTER_IMAP_HOSTS", f"{HOST}:{server.port}")
        with Store.open() as trusting, person.client:
            mailbox = add(trusting, person)
            sync(mailbox)
            person.receive("INBOX", NEW[1])
            for source, target in (("INBOX", "Junk"), ("Junk", "INBOX")):
                sync(mailbox)
                person.client.select_folder(source)
                person.client.move(person.client.search(), target)
            sync(mailbox)
    assert contents(account) == contents(expected)
