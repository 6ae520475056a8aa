"""A form acts once. test_every_route.py sends each of the app's own forms twice."""

import io
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from flask import abort, request

from spamfilter.app.accounts import credentials
from spamfilter.web import repeats
from tests.support.forms import form_in, text_of


@pytest.fixture
def acted(app):
    """What a route that knows nothing of repeats was made to do."""
    calls = []

    @app.post("/act")
    def act():
        calls.append(request.form.get("value"))
        return abort(409) if calls == ["busy"] else f"{len(calls)} done"

    return calls


def send(client, value="a", form_id="1", **more):
    return client.post("/act", data={"form_id": form_id, "value": value} | more).text


def test_only_the_same_form_with_the_same_values_is_a_repeat(acted, account, client, client_for):
    assert [send(client), send(client, "b"), send(client)] == ["1 done", "2 done", "1 done"]
    assert [send(client, form_id="2"), send(client_for(account))] == ["3 done", "4 done"]
    uploads = [send(client, file=(io.BytesIO(data), "name")) for data in (b"a", b"a", b"ab")]
    assert uploads == ["5 done", "5 done", "6 done"]


def test_a_refused_form_may_be_sent_again(acted, client):
    send(client, "busy")
    assert send(client, "busy") == "2 done"


def test_only_so_many_answers_are_kept(acted, client, monkeypatch):
    monkeypatch.setattr(repeats, "MAX_KEPT", 2)
    assert [send(client, value) for value in "abcca"][-2:] == ["3 done", "4 done"]


def test_a_double_click_makes_one_token_and_shows_it(app, store, account, client, monkeypatch):
    def click(_):
        tab = app.test_client()  # each click leaves with the same cookie
        tab.set_cookie("spamfilter_session", client.get_cookie("spamfilter_session").value)
        return text_of(tab.post(action, data=fields, follow_redirects=True), ".secret")

    def when_both_are_in():
        both.wait(60)
        return key()

    action, fields = form_in(client.get("/account"), "form[action$=tokens]")
    both, key = threading.Barrier(2), repeats._key
    monkeypatch.setattr(repeats, "_key", when_both_are_in)
    with ThreadPoolExecutor(2) as pool:
        (token,) = set(pool.map(click, range(2)))

    assert (credentials.token_owner(store, token), len(credentials.tokens(account))) == (account, 1)


def test_a_forms_address_leads_to_its_page(client):
    paths = "/account/tokens", "/account/tokens/1/revoke", "/label"
    assert [client.get(path).location for path in paths] == ["/account", "/account", "/"]
