"""What a site with an operator asks of IMAP: records, sign-ins, and stopping."""

import pytest

from spamfilter.app import operators
from spamfilter.app.accounts import credentials
from spamfilter.app.accounts.accounts import DisabledError
from spamfilter.app.accounts.addresses import add_address
from spamfilter.app.delivery.records import own_deliveries
from spamfilter.app.digest.sending import signed, signing_key
from spamfilter.app.learning.stats import account_stats
from spamfilter.imap import mailboxes, web_sign_in
from spamfilter.imap.sync.run import sync
from spamfilter.store import accounts
from tests.support.imap.dovecot import HOST, PASSWORD
from tests.support.imap.steps import raw
from tests.support.operator_steps import submit
from tests.support.servers import free_port


def key_of(account):
    with account.write() as tx:
        return signing_key(tx)


def test_new_mail_is_recorded_once_and_a_digest_is_left_alone(person, moving):
    account = moving.account
    person.receive("INBOX", raw("spam20"), signed(key_of(account), raw("spam21")))
    person.receive("Junk", raw("ham20"))
    sync(moving)
    sync(moving)

    found = {
        r.header_id: (r.verdict, r.found_in_junk) for r, _ in own_deliveries(account, "", 0, 9)
    }
    assert found == {
        "spam20@example.org": ("spam", False),
        "spam21@example.org": ("ham", False),
        "ham20@example.org": ("ham", True),
    }
    assert (person.contents()["spam21"], account_stats(account).messages) == (["INBOX"], 14)


def test_disabling_stops_a_sync_at_once(store, person, mailbox):
    person.receive("INBOX", raw("ham20"))
    with pytest.raises(DisabledError):
        sync(mailbox, lambda *_: operators.set_disabled(mailbox.account, True))
    for attempt in (mailbox.triggers, lambda: sync(mailbox)):
        with pytest.raises(DisabledError):
            attempt()
    assert mailboxes.to_watch(store) == []
    operators.set_disabled(mailbox.account, False)
    assert mailboxes.to_watch(store) == [mailbox]


@pytest.fixture
def status(app, store, dovecot):
    """status(name, password) of a sign-in. The server takes PASSWORD for any name@full."""
    store.config.imap_sign_in = f"{HOST}:{dovecot.port}"
    return lambda name, password=PASSWORD: (
        submit(app.test_client(), "/sign-in", name=name, password=password).status_code
    )


def test_the_mailboxs_password_signs_in_and_is_not_kept(store, status, home, client_for):
    ann, _ = store.add_account("ann@full"), store.add_account("bob@full")

    assert [status("ann@full", each) for each in (PASSWORD, "", " ", "\0x")] == [303, 401, 401, 401]
    assert not credentials.has_password(ann)
    assert not any(PASSWORD.encode() in file.read_bytes() for file in home.iterdir())
    new = {"new": "a new password", "again": "a new password"}
    assert client_for(ann).post("/account/password", data=new).status_code == 400
    assert [status("ann@full", "") for _ in range(2)] == [401, 429]


def test_a_name_in_another_letter_case_signs_in(store, status):
    store.add_account("ann@full")
    assert status("Ann@Full") == 303


def test_no_name_alias_or_letter_case_reaches_another_account(store, status, monkeypatch):
    store.account()
    add_address(store.add_account("ann@full"), "alias@full")
    operators.set_operator(store.add_account("boss@full"), True)
    operators.set_disabled(store.add_account("gone@full"), True)
    store.add_account("twin@full")
    with store.database.transaction(write=True) as connection:  # as an older release allowed
        for name in ("Twin@full", "Default"):
            accounts.create(connection, name)
    monkeypatch.setattr(web_sign_in, "connect", lambda *_: pytest.fail("the server was asked"))

    names = ["", "default", "Default", "TWIN@full", "ann", "ann+x@full", "alias@full", "new@full"]
    for name in [*names, "boss@full", "gone@full", "twin@full", "Twin@full", "ann@full*boss@full"]:
        assert status(name) == 401, name


@pytest.mark.parametrize("fault", ["unreachable", "untrusted"])
def test_a_server_that_cannot_be_reached_or_trusted_means_refusal(store, status, fault, caplog):
    store.add_account("ann@full")
    if fault == "unreachable":
        store.config.imap_sign_in = f"{HOST}:{free_port()}"
    else:
        store.config.imap_ca_file = None
    assert status("ann@full") == 401
    assert "could not be checked" in caplog.text and PASSWORD not in caplog.text
