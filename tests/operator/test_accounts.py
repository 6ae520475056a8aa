import re
from datetime import timedelta

import pytest

from spamfilter.app import operators
from spamfilter.app.accounts import credentials
from spamfilter.app.backup import snapshots
from spamfilter.app.inbox import lists
from spamfilter.app.messages.delete import delete_messages
from spamfilter.errors import NotFoundError
from spamfilter.terms import now
from spamfilter.web.auth.sign_in import owner_link
from tests.support.command_line import run
from tests.support.fixtures.stores import on_both_databases
from tests.support.made_up import message
from tests.support.operator_steps import delivered, submit

PASSWORD = "correct horse"


def link_from(client, url, **fields):
    page = client.post(url, data=fields, follow_redirects=True)
    return re.search(r'id="link">http://spam.firm.example([^<]+)', page.text)[1]


def test_only_the_command_line_makes_an_operator(store, ann, client_for):
    client = client_for(ann)
    assert "/operator" not in client.get("/settings").text
    assert client.post("/operator/accounts", data={"name": "eve"}).status_code == 403

    run("account", "operator", ann.name)
    assert client.get("/operator").status_code == 302  # its sessions have ended
    client = client_for(ann)
    assert client.get("/operator").status_code == 200
    assert "operator" in run("account", "list").stdout

    run("account", "operator", ann.name, "--revoke")
    assert client.get("/operator").status_code == 403


def test_an_invitation_works_once(app, store, boss, client_for, stranger):
    path = link_from(client_for(boss), "/operator/accounts", name="bob")
    late = app.test_client()
    form = late.get(path).text

    assert submit(stranger, path, new="short", again="short").status_code == 400
    assert submit(stranger, path, new=PASSWORD, again="other").status_code == 400
    assert submit(stranger, path, new=PASSWORD, again=PASSWORD).status_code == 303

    assert "<bdi>bob</bdi>" in stranger.get("/account").text
    token = re.search(r'name="csrf_token" value="([^"]+)', form)[1]
    again = {"csrf_token": token, "new": "taken over", "again": "taken over"}
    assert (late.get(path).status_code, late.post(path, data=again).status_code) == (404, 404)
    assert credentials.password_matches(store.account("bob"), PASSWORD)


def test_a_link_ends_with_the_next_one_a_new_password_time_or_a_restore(
    store, boss, monkeypatch, tmp_path
):
    def is_live(secret, where=store):
        try:
            return credentials.link_owner(where, secret).name == "boss"
        except NotFoundError:
            return False

    first, second = operators.password_link(boss), operators.password_link(boss)
    assert (is_live(first), is_live(second)) == (False, True)
    assert "password_links" not in snapshots.backup(store, tmp_path / "backup")
    with monkeypatch.context() as patch:
        patch.setattr(credentials, "now", lambda: now() + timedelta(days=4))
        assert not is_live(second)
    credentials.set_password(boss, PASSWORD)
    assert not is_live(second)


def test_what_an_operator_does_to_an_account_stays_in_its_history(ann, boss, client_for, stranger):
    operator, old_session = client_for(boss), client_for(ann)
    operator.post("/operator/addresses", data={"name": ann.name, "address": "Sales@firm.example"})
    assert "sales@firm.example" in operator.get("/operator").text
    path = link_from(operator, "/operator/link", name=ann.name)
    assert "made a link to set or reset" in old_session.get("/history").text

    submit(stranger, path, new=PASSWORD, again=PASSWORD)
    for entry in lists.history(ann, limit=3):
        assert client_for(ann).post("/undo", data={"action_id": entry.action.id}).status_code == 404
    delete_messages(ann, lists.everything_in(ann, "all"))

    assert [entry.action.kind for entry in lists.history(ann)] == ["reset", "link", "address"]
    assert "Your password was reset" in stranger.get("/history").text
    assert old_session.get("/history").status_code == 302


@on_both_databases
def test_a_disabled_account_is_shut_out_and_its_mail_is_still_filtered(
    app, store, ann, boss, client_for, api_for, stranger
):
    credentials.set_password(ann, PASSWORD)
    session, api, secret = client_for(ann), api_for(ann), operators.password_link(ann)
    passwordless = store.account()
    link = owner_link(app, passwordless)

    client_for(boss).post("/operator/state", data={"name": ann.name, "state": "disable"})
    run("account", "disable", "default")

    assert session.get("/").status_code == 302
    assert api.get("/api/v1/messages").status_code == 401
    assert submit(stranger, "/sign-in", name=ann.name, password=PASSWORD).status_code == 401
    assert stranger.get(f"/sign-in/password?secret={secret}").status_code == 404
    assert stranger.get(link).status_code == 401
    assert client_for(boss).post("/operator/link", data={"name": ann.name}).status_code == 400
    assert delivered(ann, message("spam", 500)).stamp.verdict == "spam"

    run("account", "enable", ann.name)
    assert (session.get("/").status_code, api.get("/api/v1/messages").status_code) == (302, 200)
    assert submit(stranger, "/sign-in", name=ann.name, password=PASSWORD).status_code == 303


@pytest.mark.parametrize("name", ["boss", "", "nobody"])
def test_an_operator_cannot_disable_itself_or_an_unnamed_account(store, boss, client_for, name):
    default = store.account()
    answer = client_for(boss).post("/operator/state", data={"name": name, "state": "disable"})
    assert answer.status_code == 400
    assert not (boss.access().is_disabled or default.access().is_disabled)


def test_an_operator_who_shares_somebodys_address_shows_in_their_history(ann, boss, client_for):
    for account in (ann, boss):
        form = {"name": account.name, "address": "sales@firm.example"}
        client_for(boss).post("/operator/addresses", data=form)
    assert [entry.action.kind for entry in lists.history(ann)][:2] == ["address", "address"]
