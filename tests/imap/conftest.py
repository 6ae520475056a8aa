from contextlib import ExitStack

import pytest

from spamfilter.imap.connection import session
from spamfilter.imap.sync.run import sync
from tests.support.imap.dovecot import Dovecot, Person
from tests.support.imap.replays import Proxy
from tests.support.imap.steps import add, fill


@pytest.fixture(scope="session")
def dovecot(need_program):
    with Dovecot.running(need_program("dovecot")) as server:
        yield server


@pytest.fixture(autouse=True)
def private_ca(dovecot, monkeypatch):
    monkeypatch.setenv("SPAMFILTER_IMAP_CA_FILE", str(dovecot.ca_file))
    monkeypatch.setenv("SSL_CERT_FILE", "/dev/null")  # the system's CAs are slow to load


@pytest.fixture
def new_person(dovecot):
    people = []

    def make(*args, **options):
        people.append(Person(dovecot, *args, **options))
        return people[-1]

    yield make
    for one in people:
        one.client.logout()


@pytest.fixture
def replay(monkeypatch):
    """Puts a proxy between the filter and a person's server. Their own client goes on directly."""
    monkeypatch.setattr(session, "PAUSES", (0, 0))
    with ExitStack() as stack:

        def start(person, provider):
            provider.person = person
            person.port = stack.enter_context(Proxy(person.server, provider)).port
            return provider

        yield start


@pytest.fixture
def kind():
    """Tests parametrise it with the keys of dovecot.KINDS."""
    return "full"


@pytest.fixture
def person(new_person, kind):
    """With six good messages in the Inbox, and six spam in Junk."""
    return fill(new_person(kind))


@pytest.fixture
def mailbox(store, person):
    """Read-only, after its first sync."""
    added = add(store, person)
    sync(added)
    return added


@pytest.fixture
def moving(mailbox):
    # With so little mail, one contrary label would make the default engine unsure of the rest.
    mailbox.account.change_settings({"engine": "multinomial"})
    mailbox.set_moving(True)
    return mailbox


@pytest.fixture
def before(monkeypatch):
    """Has the owner do something just before the sync's nth call of a function."""

    def arrange(module, name, deed, nth=1):
        real, calls = getattr(module, name), []

        def call(*args, **options):
            calls.append(args)
            if len(calls) == nth:
                deed()
            return real(*args, **options)

        monkeypatch.setattr(module, name, call)

    return arrange
