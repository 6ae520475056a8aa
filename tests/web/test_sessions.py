from datetime import timedelta

import pytest

from spamfilter.app.accounts import credentials
from spamfilter.app.accounts.accounts import Store
from spamfilter.app.backup import snapshots
from spamfilter.terms import now
from tests.support.backups import restore_into
from tests.support.forms import form_in, rows_of, sign_in

PASSWORD = "correct horse"
FIREFOX = "Mozilla/5.0 (X11; Linux x86_64; rv:128.0) Gecko/20100101 Firefox/128.0"


def is_signed_in(client):
    return client.get("/account").status_code == 200


def copy_of(client):
    copy = client.application.test_client()
    copy.set_cookie("spamfilter_session", client.get_cookie("spamfilter_session").value)
    copy.environ_base |= client.environ_base
    return copy


def press(client, selector):
    action, fields = form_in(client.get("/account"), selector)
    return client.post(action, data=fields)


def test_signing_out_ends_the_session_for_a_copy_of_the_cookie(account, client, client_for):
    copy, elsewhere = copy_of(client), client_for(account)
    assert is_signed_in(copy)

    press(client, "form[action$=sign-out]")

    copy.post("/account/tokens")
    assert (is_signed_in(copy), credentials.tokens(account)) == (False, [])
    assert is_signed_in(elsewhere)


def test_sessions_are_listed_and_one_can_be_ended(account, client_for, stranger):
    credentials.set_password(account, PASSWORD)
    sign_in(stranger, PASSWORD, headers={"User-Agent": FIREFOX})
    here = client_for(account)
    rows = rows_of(here.get("/account"), ".sessions")
    assert [row[2] for row in rows] == ["This browser", "End"]
    assert rows[1][0] == "Firefox on Linux 127.0.0.1"

    press(here, ".sessions form")

    assert (is_signed_in(here), is_signed_in(stranger)) == (True, False)


def test_signing_out_everywhere_ends_only_this_accounts_sessions(store, account, client_for):
    clients = [client_for(each) for each in (account, account, store.add_account("other"))]
    press(clients[0], "form[action$=everywhere]")
    assert list(map(is_signed_in, clients)) == [False, False, True]


def test_a_new_password_ends_a_copy_of_this_browsers_cookie(client):
    copy = copy_of(client)
    client.post("/account/password", data={"new": PASSWORD, "again": PASSWORD})
    assert (is_signed_in(client), is_signed_in(copy)) == (True, False)


def test_a_session_ends_with_age_or_when_there_are_too_many(account, client_for, monkeypatch):
    monkeypatch.setattr(credentials, "MAX_SESSIONS", 2)
    clients = [client_for(account) for _ in range(3)]
    assert list(map(is_signed_in, clients)) == [False, True, True]
    monkeypatch.setattr(credentials, "now", lambda: now() + timedelta(days=30))
    assert (is_signed_in(clients[2]), credentials.sessions(account)) == (False, [])


def test_the_cookie_of_an_earlier_release_leads_to_the_sign_in(account, stranger):
    with stranger.session_transaction() as cookie:
        cookie.update(account=account.name, seal="0" * 64)
    assert stranger.get("/").location == "/sign-in"


@pytest.mark.usefixtures("client")
def test_a_restore_brings_back_no_session(store, tmp_path):
    snapshots.backup(store, tmp_path / "backup")
    restore_into(tmp_path / "backup", url := f"sqlite:///{tmp_path}/new.db")
    with Store.open(url) as restored:
        assert credentials.sessions(restored.account()) == []
