"""One core, many doors: the same bytes get the same score at each."""

import json
import re
import subprocess
import sys
from contextlib import closing

import pytest
from click.testing import CliRunner

from spamfilter import SpamFilter
from spamfilter.app.accounts import credentials
from spamfilter.app.accounts.accounts import Store
from spamfilter.app.inbox import lists
from spamfilter.app.messages.add import find_messages
from spamfilter.cli import main
from spamfilter.imap.sync.run import sync
from spamfilter.mail import identity_of
from spamfilter.web import create_app
from spamfilter.web.views import jobs
from tests.support.imap.dovecot import Dovecot, Person
from tests.support.imap.steps import add
from tests.support.made_up import message
from tests.support.milter_client import MailServer
from tests.support.spamd_client import ask, daemon

MAIL = [
    b"From a@example.org Mon Mar  2 09:00:00 2026\nX-Spam-Flag: NO\n" + message("spam", 100),
    b"From: ham1@example.org\r\nSubject: =?utf-8?q?caf=C3=A9_agenda?=\r\n"
    b"Content-Type: text/html; charset=latin-1\r\n\r\n<p>lunch \xe0 <b>the</b> casino</p>\r\n",
]


def stamped_answer(copy):
    verdict, score = re.search(rb"verdict=(\w+) .* log-odds=(\S+)", copy).groups()
    return verdict.decode(), float(score)


def json_answer(text):
    fields = json.loads(text)
    return fields["verdict"], fields["score"]


def python(_store):
    with SpamFilter.open() as spam_filter:
        return [(result.verdict, result.score) for result in map(spam_filter.classify, MAIL)]


def command_line(_store):
    runs = (CliRunner().invoke(main, ["classify", "--json", "-"], raw) for raw in MAIL)
    return [json_answer(run.stdout) for run in runs]


def web_api(store):
    app = create_app(store)
    token = {"Authorization": f"Bearer {credentials.new_token(store.account())}"}
    with closing(jobs.of(app)):
        post = app.test_client().post
        return [json_answer(post("/api/v1/classify", data=raw, headers=token).data) for raw in MAIL]


def spamd(_store):
    with daemon("--port", 0) as (_, address):
        port = int(address.removeprefix("127.0.0.1:"))
        return [stamped_answer(ask(port, "PROCESS", raw).body) for raw in MAIL]


def milter(_store):
    with (
        daemon("--port", 0, server="milter") as (_, address),
        MailServer(int(address.removeprefix("127.0.0.1:"))) as server,
    ):
        return [stamped_answer(server.send(raw).added) for raw in MAIL]


def pipe(_store):
    command = [sys.executable, "-m", "spamfilter", "filter"]
    return [stamped_answer(subprocess.check_output(command, input=raw)) for raw in MAIL]


pytestmark = pytest.mark.usefixtures("trained")


@pytest.fixture(autouse=True)
def one_worker(monkeypatch):
    monkeypatch.setenv("SPAMFILTER_WORKERS", "1")


@pytest.mark.parametrize("door", [command_line, web_api, spamd, milter, pipe])
def test_each_door_gives_the_score_that_python_gives(store, door):
    expected = python(store)
    assert len({verdict for verdict, _ in expected}) == len(MAIL)
    # Headers carry six decimal places.
    assert door(store) == [(verdict, pytest.approx(score, abs=1e-6)) for verdict, score in expected]


def test_imap_stores_the_score_that_python_gives(store, need_program, monkeypatch):
    expected = python(store)
    with Dovecot.running(need_program("dovecot")) as server:
        monkeypatch.setenv("SPAMFILTER_IMAP_CA_FILE", str(server.ca_file))
        person = Person(server)
        with Store.open() as trusting, person.client:
            mailbox = add(trusting, person)
            sync(mailbox)  # a first sync would learn the mail
            person.receive("INBOX", *MAIL)
            sync(mailbox)
    ids = find_messages(store.account(), map(identity_of, MAIL))
    rows = (lists.row(store.account(), ids[identity_of(raw)]) for raw in MAIL)
    assert [(row.verdict, row.score) for row in rows] == [
        (verdict, pytest.approx(score)) for verdict, score in expected
    ]
