import pytest
from selectolax.lexbor import LexborHTMLParser

from spamfilter.app.inbox import lists
from spamfilter.app.learning import retrain
from spamfilter.app.learning.labels import label_messages
from spamfilter.app.nightly import job
from spamfilter.errors import StoreError
from spamfilter.store.schema import contents
from tests.support.made_up import labelled_mail, message
from tests.support.nights import age, newsletter, store_unlabelled, teach_newsletters
from tests.support.steps import train_on

PAGES = ("/", "/nightly", "/model", "/settings", "/history", "/account")


def page(client, path="/nightly"):
    return LexborHTMLParser(client.get(path).text)


def press(client, button):
    """Send a button's form as a browser would, and give the page that follows."""
    form = button.parent
    fields = [field.attributes for field in [*form.css("input"), button]]
    data = {field["name"]: field["value"] for field in fields if "name" in field}
    answer = client.post(form.attributes["action"], data=data, follow_redirects=True)
    assert answer.request.path == "/nightly"
    return LexborHTMLParser(answer.text)


def warnings(client):
    found = {path: page(client, path).css_first("#night-trouble") for path in PAGES}
    return {path: warning.text() for path, warning in found.items() if warning}


def pages_that_say(client, words):
    return tuple(path for path, warning in warnings(client).items() if words in warning)


@pytest.fixture
def wronged(store, account):
    train_on(account, labelled_mail(12))
    raw = newsletter(0).replace(b"Subject: ", b"Subject: <img src=x> ")
    [message_id] = store_unlabelled(account, raw)
    teach_newsletters(account)
    job.run(store)
    return message_id


def test_damage_that_the_night_found_shows_on_every_page(store, trained, client):
    with trained.write() as tx:
        tx.execute(contents.update().where(contents.c.message_id == 1).values(compressed=b"x"))
    job.run(store)
    assert "The nightly job failed" in client.get("/account").text
    assert "The bytes of message 1 are damaged" in client.get("/nightly").text


def test_one_click_rescues_and_another_takes_it_back(client, account, wronged):
    first = page(client).css_first("main section")
    assert (first.id, "<img src=x>" in first.text(), first.css("img")) == ("rescue", True, [])
    after = press(client, first.css_first("button"))
    assert lists.row(account, wronged).label == "ham"
    assert "Nothing to rescue" in after.text()
    press(client, after.css_first("#toast button"))
    assert lists.row(account, wronged).label is None


def test_a_report_is_its_own_accounts_alone(store, client, client_for, wronged):
    link = page(client).css_first("#nights a").attributes["href"]
    other = client_for(store.add_account("other"))
    assert (client.get(link).status_code, other.get(link).status_code) == (200, 404)
    assert "No night has finished" in page(other).text()
    assert not page(other).css(".mail li")


def test_a_failed_or_missed_night_shows_on_every_page(store, client_for, account, monkeypatch):
    def fail(*_):
        raise StoreError("The disk is full.")

    job.run(store)
    assert not warnings(client_for(account))
    age(account, days=2)
    client = client_for(account)  # a session is tied to when its account was made
    assert pages_that_say(client, "was missed") == PAGES
    monkeypatch.setattr(retrain, "rebuild", fail)
    job.run(store)
    assert pages_that_say(client, "failed") == PAGES
    assert "The disk is full." in page(client).text()


def test_a_bad_bulk_label_is_undone_from_the_report(store, client, account, finish_jobs):
    train_on(account, labelled_mail(40))
    job.run(store)
    good = store_unlabelled(account, *(message("ham", number) for number in range(0, 40, 2)))
    label_messages(account, good, "spam")
    job.run(store)
    assert "clearly worse" in page(client, "/").css_first("#night-trouble").text()
    press(client, page(client).css_first("#worse button"))
    finish_jobs()
    assert {lists.row(account, key).label for key in good} == {"ham"}
    assert not warnings(client)
