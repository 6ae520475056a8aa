"""What a toast says was done, and rules for a whole domain."""

import pytest

from spamfilter.app.learning.labels import label_messages
from spamfilter.app.messages.add import add_mail
from spamfilter.app.senders.rules import change_rules, list_rules
from spamfilter.importers import Mail
from tests.support.fixtures.stores import on_both_databases
from tests.support.forms import form_in, text_of
from tests.support.senders import received


def post(client, url, **fields):
    return client.post(url, data=fields, follow_redirects=True)


def toast(page):
    return text_of(page, "#toast span")


def undo(client, page):
    return post(client, "/undo", **form_in(page, "#toast form")[1])


def stored(account, raw):
    return add_mail(account, [Mail("m", raw)]).ids[0]


@on_both_databases
def test_the_toast_and_history_give_the_same_numbers(account, client):
    mails = [Mail("m", b"\n%d" % n, "spam" if n < 3 else None, "folder") for n in range(18)]
    ids = add_mail(account, mails).ids

    page = post(client, "/label", label="spam", message_id=ids)
    assert toast(page) == "Labelled 15 messages as spam. Confirmed 3 messages as spam."
    assert text_of(client.get("/history"), ".history p") == "Labelled 15 spam 3 confirmed"

    page = undo(client, page)
    assert toast(page) == "Undone for 15 messages. Took back the confirmation of 3 labels."
    assert (
        text_of(client.get("/history"), ".history p") == "Undo 15 labels off 3 no longer confirmed"
    )


def test_a_toast_says_when_nothing_changed(account, client):
    key = stored(account, received("a@shop.example"))
    assert toast(post(client, "/label", label="none", message_id=key)) == "No label to take off."
    labelled = post(client, "/label", label="spam", message_id=key)
    blocked = post(client, "/rule", rule="block", message_id=key)
    label_messages(account, [key], "ham")
    allowed = post(client, "/rule", rule="allow", message_id=key)

    for replaced in (labelled, blocked):
        assert toast(undo(client, replaced)).startswith("Nothing changed")
    assert toast(undo(client, allowed)) == "Undone for 1 rule."


@pytest.mark.parametrize("kind", ["allow", "block"])
def test_the_open_message_makes_a_rule_for_its_domain(account, client, kind):
    key = stored(account, received("Offers <a@news.bücher.example>"))
    domain = "news.xn--bcher-kva.example"
    assert f"everyone at {domain}" in text_of(client.get(f"/messages/{key}"), ".menu")

    page = post(client, "/rule?scope=domain", rule=kind, message_id=key)

    assert list_rules(account) == [(f"@{domain}", kind)]
    assert f"ed by your rule for @{domain}" in text_of(page, ".sender-notes")
    undo(client, page)
    assert list_rules(account) == []


def test_a_domains_rule_says_when_the_addresss_own_comes_first(account, client):
    key = stored(account, received("a@shop.example"))
    change_rules(account, {"a@shop.example": "allow"})

    page = post(client, "/rule?scope=domain", rule="block", message_id=key)

    assert toast(page).endswith("Your rule for a@shop.example still allows this sender.")


def test_no_rule_is_made_for_a_shared_or_forged_domain(trusted_server, account, client):
    shared = ["gmail.com", "GMX.de", "vip.qq.com", "co.uk", "web.app"]
    cases = [(received(f"a@{domain}"), "Unrelated people share") for domain in shared]
    cases += [(received("a@bank.example", "fail"), "may only pretend")]
    cases += [(received("*@shop.example"), "no address")]
    for raw, words in cases:
        key = stored(account, raw)
        menu = text_of(client.get(f"/messages/{key}"), ".menu")
        assert words in menu and "everyone" not in menu
        assert words in text_of(post(client, "/rule?scope=domain", rule="block", message_id=key))
    assert list_rules(account) == []
