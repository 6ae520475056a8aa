"""An account with one of everything that a route can show or name."""

from email.message import EmailMessage

import pytest

from spamfilter.app.accounts import credentials
from spamfilter.app.delivery.recorder import record_synced
from spamfilter.app.inbox import sample
from spamfilter.app.learning.labels import label_messages
from spamfilter.app.messages.add import add_mail
from spamfilter.app.nightly import job
from spamfilter.app.senders.rules import change_rules
from spamfilter.app.senders.sent import record_sent
from spamfilter.imap.connection import secrets
from spamfilter.importers import Mail
from spamfilter.lab import uploads
from spamfilter.store import accounts, runs
from spamfilter.store.imap import mailboxes
from tests.support.made_up import labelled_mail, message
from tests.support.senders import sent
from tests.support.steps import train_on

MARK = "zzprivate"  # in all that the account owns


def furnish(store, account):
    """Returns a value for each route argument."""
    waiting = [Mail("m", message("spam", 100 + n, MARK)) for n in range(2)]
    first, second, *_ = add_mail(account, [Mail("m", _with_every_part()), *waiting]).ids
    train_on(account, [Mail("m", _marked(m.raw), m.label) for m in labelled_mail(8)])
    add_mail(account, [Mail("m", _marked(b"\nsample"), "ham")], origin=sample.SAMPLE)
    change_rules(account, {f"@{MARK}.example": "block", "@bank.example": "allow"})
    record_sent(account, [sent("spam1@example.org")])
    job.run(store, [account])
    action = label_messages(account, [second], "spam")
    record_synced(account, [_with_every_part()], in_junk=True)
    credentials.new_link(account)
    credentials.new_token(account, MARK)
    credentials.begin_session(account, MARK, MARK)
    rows = "".join(f"{n % 2},{n + n % 2 * 9},{n * 7 % 5}\n" for n in range(20))
    uploads.keep(account, uploads.TABLE, f"{MARK}.csv", f"kind,{MARK},size\n{rows}".encode())
    mailbox = add_mailbox(store, account)
    with account.write() as tx:
        accounts.change(tx, is_operator=True)
        (night,) = runs.recent(tx, "nightly", 1)
    return {
        "action_id": action.id,
        "filename": "app.css",
        "mailbox_id": mailbox,
        "message_id": first,
        "number": 1,
        "night_id": night.id,
        "page": uploads.TABLE,
        "pattern": "@bank.example",
        "session_id": credentials.sessions(account)[0].id,
        "token_id": credentials.tokens(account)[0].id,
    }


def add_mailbox(store, account):
    """Its record alone: no server is behind it."""
    login = {"host": "127.0.0.1", "port": 993, "starttls": False, "oauth": False}
    state = {"named_folders": {}, "plan": [], "confirmed": False, "moving": False}
    secret = secrets.seal(store.config, MARK)
    with account.write() as tx:
        return mailboxes.add(tx, name=MARK, username=MARK, secret=secret, **login, **state)


def routes(app, arguments):
    """(rule, method, address) for everything that the app answers."""
    for rule in app.url_map.iter_rules():
        if unknown := rule.arguments - {*arguments, *(rule.defaults or {})}:
            pytest.fail(
                f"{rule} has the argument {', '.join(unknown)}, which this walk does not know. "
                "In furnish(), give the account such a thing and return its value."
            )
        values = {name: arguments.get(name) for name in rule.arguments} | (rule.defaults or {})
        for method in sorted(rule.methods - {"HEAD", "OPTIONS"}):
            yield rule, method, rule.build(values)[1]


def _marked(raw):
    return f"Subject: {MARK}\n".encode() + raw + MARK.encode()


def _with_every_part():
    mail = EmailMessage()
    mail["From"], mail["Subject"] = "spam1@example.org", MARK
    mail.set_content(MARK)
    mail.add_alternative(f"<p>{MARK}</p>", subtype="html")
    mail.add_attachment(MARK.encode(), "application", "pdf", filename=f"{MARK}.pdf")
    return bytes(mail)
