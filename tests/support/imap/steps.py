"""What the tests do with made-up mail, which they know by names such as "spam3"."""

import socket
from contextlib import contextmanager

import pytest
from imapclient import IMAPClient

from spamfilter.app.learning.labels import label_messages
from spamfilter.app.messages.add import find_messages
from spamfilter.errors import SpamFilterError
from spamfilter.imap import mailboxes
from spamfilter.imap.connection.login import Login
from spamfilter.mail import identity_of
from spamfilter.store import messages
from tests.support.imap.dovecot import HOST, PASSWORD
from tests.support.made_up import message

HAM, SPAM = [f"ham{n}" for n in range(6)], [f"spam{n}" for n in range(6)]


def raw(name):
    label = name.rstrip("0123456789")
    if label == "odd":  # nothing in it was ever learned, so it is unsure
        return f"Message-ID: <{name}@elsewhere.test>\n\nzzyzx {name}\n".encode()
    return message(label, int(name.removeprefix(label)))


def fill(person, inbox="INBOX", junk="Junk"):
    person.receive(inbox, *map(raw, HAM), days_ago=9)
    person.receive(junk, *map(raw, SPAM), days_ago=9)
    return person


def add(store, person, account=None, **options):
    login = Login.typed(HOST, person.username, port=person.port).with_secret(PASSWORD)
    mailbox = mailboxes.add(store, account or store.account(), login, **options)
    mailbox.ask_for_sync()
    return mailbox


def message_id(account, name):
    return next(iter(find_messages(account, [identity_of(raw(name))]).values()), None)


def state(account, name):
    key = message_id(account, name)
    with account.read() as tx:
        return messages.states(tx, [key])[key] if key else None


def label_of(account, name):
    return state(account, name).label


def give_label(account, name, label):
    return label_messages(account, [message_id(account, name)], label)


@contextmanager
def dropped(command, *, after):
    """The connection goes just before that command, or just before its answer is taken in."""
    real = getattr(IMAPClient, command)

    def cut(client, *args, **options):
        if after:
            real(client, *args, **options)
        socket.socket.shutdown(client.socket(), socket.SHUT_RDWR)
        return client.noop() if after else real(client, *args, **options)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(IMAPClient, command, cut)
        with pytest.raises(SpamFilterError, match=r"The connection to .* failed"):
            yield
