import io

import pytest

from spamfilter.app.inbox import lists
from spamfilter.app.messages.add import add_message
from spamfilter.app.senders.rules import change_rules, list_rules
from spamfilter.app.senders.sent import record_sent
from spamfilter.app.senders.site_rules import change_site_rules
from spamfilter.mail.gtube import GTUBE
from tests.support.forms import form_in, rows_of, text_of
from tests.support.senders import SERVER, received, sent

pytestmark = pytest.mark.usefixtures("trusted_server")


def stored(account, raw):
    return add_message(account, raw, None, "test").ids[0]


def test_rules_are_pasted_uploaded_removed_and_undone(client, account):
    file = io.BytesIO(b"blacklist_from *@evil.example"), "user_prefs"

    page = client.post("/senders", data={"kind": "allow", "text": "a@b.example\n<i>", "file": file})

    assert rows_of(page, "#rules") == [
        ["a@b.example", "Allow", "Remove"],
        ["@evil.example", "Block", "Remove"],
    ]
    assert "Line 2: <i>" in text_of(page) and SERVER in text_of(page, "#trust")
    assert len(rows_of(client.get("/senders?q=EVIL"), "#rules")) == 1
    assert client.post("/senders", data={"kind": "block", "text": "nobody"}).status_code == 400
    client.post("/senders/remove", data={"pattern": "a@b.example"})
    history = client.get("/history")
    assert "Rule removed a@b.example" in text_of(history)
    action, fields = form_in(history, ".history form")
    client.post(action, data=fields)
    assert len(list_rules(account)) == 2


def test_the_open_messages_sender_is_blocked_and_that_is_undone(client, account, finish_jobs):
    message_id = stored(account, received("a@evil.example"))

    page = client.post(
        "/rule", data={"message_id": message_id, "rule": "block"}, follow_redirects=True
    )
    finish_jobs()

    assert "Blocked by your rule for a@evil.example" in text_of(page, "#reader")
    assert "Rule: block a@evil.example" in text_of(page, "#why")
    assert client.get(f"/messages/{message_id}?view=tokens").status_code == 200
    assert lists.row(account, message_id).verdict == "spam"
    action, fields = form_in(page, "#toast form")
    client.post(action, data=fields)
    finish_jobs()
    assert lists.row(account, message_id).verdict == "unsure"


@pytest.mark.parametrize("address", ["*@gmail.com", "<gmail.com>", "<@gmail.com>"])
def test_a_sender_cannot_widen_a_rule_to_a_domain(client, account, address):
    client.post("/rule", data={"message_id": stored(account, received(address)), "rule": "block"})

    assert list_rules(account) == []


def test_the_message_view_says_it_in_words(client, account):
    record_sent(account, [sent("ann@client.example")])
    change_rules(account, {"@bank.example": "allow"})

    for raw, words in (
        (received("ann@client.example", "pass"), "You wrote to this sender on 3 May"),
        (received("a@bank.example"), "Allowed by your rule"),
        (received("a@bank.example", "fail"), "Claims to be bank.example , but failed verification"),
    ):
        assert words in text_of(client.get(f"/messages/{stored(account, raw)}"), ".sender-notes")


def test_the_message_view_names_a_site_rule_and_the_test_string(store, account, client):
    change_site_rules(store, {"@pest.example": "block"})
    mail = received("a@pest.example"), received("b@club.example") + GTUBE.encode()
    pages = (client.get(f"/messages/{stored(account, raw)}") for raw in mail)
    blocked, test = (text_of(page, ".sender-notes") for page in pages)
    assert blocked.startswith("Blocked by the site’s rule for @pest.example")
    assert "GTUBE" in test


def test_the_message_view_warns_of_an_impersonation_until_a_good_label(client, account):
    add_message(account, received("Quay & Co <desk@quay.example>", "pass", "ham"), "ham", "test")
    copy = received("Quay & Co <a@else.example>", "pass", "ham", "Reply-To: b@else.example\n")
    address = f"/messages/{stored(account, copy)}"

    page = client.get(address)
    assert text_of(page, "#impersonation") == (
        "This message bears the name of Quay & Co, known to you from quay.example, but it comes "
        "from else.example and has a link or a reply address that leads elsewhere."
    )
    assert "the warning above" in text_of(page, "#in-short")
    assert "bears the name" not in text_of(page, ".standing")
    assert "Verified" not in text_of(page, "#reader")
    assert "bears the name of quay.example" in text_of(page, "#why")

    add_message(account, copy, "ham", "test")
    assert 'id="impersonation"' not in client.get(address).text


def test_the_toast_counts_only_the_rules_that_changed(client):
    def toast(path, **form):
        return text_of(client.post(path, data=form, follow_redirects=True), "#toast")

    def block(text):
        return toast("/senders", kind="block", text=text)

    assert block("a@b.example") == "Saved 1 rule. Undo u"
    assert block("a@b.example") == "Nothing changed. You had 1 rule already."
    assert block("a@b.example, c@b.example") == "Saved 1 rule. You had 1 rule already. Undo u"
    assert toast("/senders/remove", pattern="x@b.example") == "There was no rule for x@b.example."
