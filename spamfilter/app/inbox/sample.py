"""The sample mailbox: invented, model-labelled mail to try the inbox with."""

import re
from collections.abc import Iterator
from dataclasses import replace
from importlib.resources import as_file, files

from spamfilter.app.accounts.accounts import Account
from spamfilter.app.messages.add import add_mail
from spamfilter.app.messages.delete import delete_messages
from spamfilter.app.upkeep.refresh import refresh
from spamfilter.importers import Mail, read_path
from spamfilter.store import messages, runs
from spamfilter.terms import Label, LabelSource

SAMPLE = LabelSource.SAMPLE  # both the origin of its mail and the source of its labels

_LABEL_HEADER = re.compile(rb"^X-Sample-Label: (\w+).*\n", re.MULTILINE)


def load(account: Account) -> int:
    """Store the sample, learn its labels and score the rest. Return how many messages were new."""
    done = add_mail(account, _mails(), origin=SAMPLE, source=SAMPLE)
    refresh(account)
    return done.stored


def remove(account: Account) -> int:
    """Delete the sample, whatever labels it has been given since, and return how many messages."""
    with account.read() as tx:
        ids = messages.ids(tx, SAMPLE)
    if not ids:
        return 0
    deleted = delete_messages(account, ids)
    refresh(account)
    with account.job(), account.write() as tx:
        if not messages.count(tx):  # then every retrain on record was of the sample
            runs.delete_all(tx)
    return deleted


def _mails() -> Iterator[Mail]:
    with as_file(files("spamfilter.corpora") / "sample.mbox") as path:
        for mail in read_path(path):
            if isinstance(mail, Mail):
                header = _LABEL_HEADER.search(mail.raw)
                label = Label.parse(header[1].decode()) if header else None
                yield replace(mail, raw=_LABEL_HEADER.sub(b"", mail.raw), label=label)
