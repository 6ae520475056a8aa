from spamfilter.imap import mailboxes
from spamfilter.imap.sync.run import sync
from tests.support.imap.dovecot import HOST, PASSWORD


def post(client, path, **fields):
    return client.post(f"/mailboxes{path}", data=fields, follow_redirects=True)


def form(person, **changes):
    server = f"{HOST}:{person.server.port}"
    return {"server": server, "username": person.username, "password": PASSWORD} | changes


def test_a_mailbox_is_tested_shown_started_and_removed(store, account, client, person):
    page = post(client, "", **form(person, name="<b>home</b>")).text
    assert "What the first sync learns from" in page
    assert "&lt;b&gt;home" in page
    assert "hunter" not in page
    assert mailboxes.to_watch(store) == []

    (mailbox,) = mailboxes.listed(store, account)
    assert "A sync is due" in post(client, f"/{mailbox.id}/sync").text
    assert mailboxes.to_watch(store) == [mailbox]
    sync(mailbox)
    assert "Last sync" in client.get("/mailboxes").text
    assert "Moves mail" in post(client, f"/{mailbox.id}/moving", state="on").text
    assert "The connection works" in post(client, f"/{mailbox.id}/test").text
    post(client, f"/{mailbox.id}/remove")
    assert mailboxes.listed(store, account) == []


def test_a_wrong_password_keeps_the_form_but_not_the_password(client, person):
    answer = post(client, "", **form(person, password="wrong-horse"))
    assert answer.status_code == 400
    assert "refused to sign" in answer.text
    assert f'value="{person.username}"' in answer.text
    assert "wrong-horse" not in answer.text


def test_the_web_cannot_set_a_token_command(store, account, client, person, tmp_path):
    command = f"touch {tmp_path}/ran"
    post(client, "", **form(person, oauth="1", token_command=command))
    (mailbox,) = mailboxes.listed(store, account)
    assert not mailbox.record().oauth
    mailbox.change(oauth=True)
    assert "refused" in post(client, f"/{mailbox.id}/password", password=command, oauth="1").text
    assert not (tmp_path / "ran").exists()


def test_an_error_is_shown_here_and_announced_elsewhere(client, mailbox):
    mailbox.note_fault("The server <fell> over.")
    assert "The server &lt;fell&gt; over." in client.get("/mailboxes").text
    assert "The last sync of" in client.get("/").text


def test_another_account_neither_sees_nor_changes_it(store, client_for, person, mailbox):
    other, before = client_for(store.add_account("other")), mailbox.record()
    assert person.username not in other.get("/mailboxes").text
    for action in ("test", "sync", "moving", "options", "sign-in", "password", "remove"):
        assert post(other, f"/{mailbox.id}/{action}", state="on", password="x").status_code == 404
    assert mailbox.record() == before
