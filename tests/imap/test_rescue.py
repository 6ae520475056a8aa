"""Rescue at every door, and what a digest says of where mail lies."""

from dataclasses import replace

import pytest
from selectolax.lexbor import LexborHTMLParser

from spamfilter.app.digest import sending
from spamfilter.app.digest.links import LinkAction, link_token
from spamfilter.app.inbox import lists
from spamfilter.app.nightly import job
from spamfilter.app.senders.rules import change_rules
from spamfilter.imap.sync.run import sync
from spamfilter.mail import identity_of
from tests.support.forms import form_in, text_of
from tests.support.imap.steps import give_label, label_of, message_id, raw
from tests.support.operator_steps import submit
from tests.support.servers import free_port


@pytest.fixture
def junked(person, mailbox):
    mailbox.account.change_settings({"engine": "multinomial"})
    change_rules(mailbox.account, {"@example.org": "block"})
    person.receive("Junk", raw("ham20"), raw("ham21"))
    sync(mailbox)
    change_rules(mailbox.account, {"@example.org": None})
    return message_id(mailbox.account, "ham20")


def press(client, path, name, form):
    """Press the button of that name in a page's form, and return the toast."""
    page = client.get(path)
    action, fields = form_in(page, form)
    (button,) = (b for b in LexborHTMLParser(page.text).css(f"{form} button") if name in b.text())
    fields[button.attrs["name"]] = button.attrs["value"]
    answer = client.post(button.attrs.get("formaction", action), data=fields, follow_redirects=True)
    return text_of(answer, "#toast")


@pytest.mark.parametrize(
    ("door", "is_moving"),
    [("digest", False), ("digest", True), ("nightly", False), ("inbox", False), ("inbox", True)],
)
def test_rescue_labels_and_moves_that_one_message(
    store, client, stranger, person, mailbox, junked, door, is_moving
):
    mailbox.set_moving(is_moving)
    account, before = mailbox.account, person.contents()
    if door == "digest":
        with account.write() as tx:
            key = sending.signing_key(tx)
        token = link_token(key, account, LinkAction.RESCUE, identity_of(raw("ham20")))
        said = submit(stranger, f"/digest?token={token}").text
    elif door == "nightly":
        job.run(store)
        said = press(client, "/nightly", "Rescue", f"#rescue li:has(#subject-{junked}) form")
    else:
        said = press(client, f"/messages/{junked}", "Rescue", "#decide")

    assert "It was moved to your Inbox" in said
    assert person.contents() == before | {"ham20": ["INBOX"]}
    assert label_of(account, "ham20") == "ham"
    rescue = next(e.action.id for e in lists.history(account) if e.action.ham)
    _, fields = form_in(client.get("/history"), ".history form")
    undone = client.post("/undo", data=fields | {"action_id": rescue}, follow_redirects=True)
    sync(mailbox)
    assert ("It stays in your Inbox" in undone.text) != is_moving
    assert label_of(account, "ham20") is None
    assert person.contents()["ham20"] == ["Junk" if is_moving else "INBOX"]


def test_a_label_that_leaves_mail_in_junk_says_so(client, account, person, junked):
    assert "It stays in Junk" in press(client, f"/messages/{junked}", "Not spam", "#decide")
    assert person.contents()["ham20"] == ["Junk"]
    at_home = f"/messages/{message_id(account, 'ham0')}"
    assert "Junk" not in press(client, at_home, "Not spam", "#decide")
    assert "is not in Junk" in press(client, at_home, "Rescue", "#decide")


@pytest.mark.parametrize(("later", "folder"), [("ham", "INBOX"), ("spam", "Junk")])
def test_a_rescue_waits_for_the_server_unless_it_is_overruled(
    client, person, mailbox, junked, later, folder
):
    mailbox.change(port=free_port())
    assert "will be at the next sync" in press(client, f"/messages/{junked}", "Rescue", "#decide")
    mailbox.change(port=person.port)
    give_label(mailbox.account, "ham20", later)
    sync(mailbox)
    assert person.contents()["ham20"] == [folder]


@pytest.mark.parametrize("record_days", [0, 30])
def test_a_digest_calls_junked_only_what_lies_in_junk(
    store, person, mailbox, monkeypatch, record_days
):
    mailbox.account.change_settings({"engine": "multinomial", "record_days": record_days})
    person.receive("INBOX", raw("spam20"), raw("spam21"), raw("ham20"))
    person.receive("Junk", raw("ham21"))
    sync(mailbox)
    mailbox.set_moving(True)
    person.receive("INBOX", raw("spam22"), raw("spam23"))
    sync(mailbox)
    sent = []
    monkeypatch.setattr(sending, "_own_address", lambda _: "ann@firm.example")
    monkeypatch.setattr(sending, "_submit", lambda *given: sent.append(given[-1]))
    config = replace(store.config, public_url="http://x", smtp_host="x", smtp_from="f@x.example")

    sending.send_digest(replace(store, config=config), mailbox.account)

    assert b"Subject: Your spam digest: 3 junked, 2 suspected\r" in sent[0]
