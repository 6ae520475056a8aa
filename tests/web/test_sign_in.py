import runpy
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

from spamfilter.app.accounts import credentials
from spamfilter.errors import SpamFilterError
from spamfilter.web import create_app
from spamfilter.web.auth import sessions, throttle
from spamfilter.web.auth.sign_in import owner_link
from tests.support.forms import form_in, sign_in, text_of

PASSWORD = "correct hörse"


@pytest.fixture
def owner(account):
    credentials.set_password(account, PASSWORD)
    return account


def is_signed_in(client):
    return client.get("/account").status_code == 200


def test_signing_in_leads_to_the_page_that_was_wanted_and_out_again(owner, stranger):
    form = stranger.get("/model/look-up?q=a+b").location

    assert sign_in(stranger, PASSWORD, url=form).location == "/model/look-up?q=a+b"

    action, fields = form_in(stranger.get("/account"), "form[action$=sign-out]")
    stranger.post(action, data=fields)
    assert not is_signed_in(stranger)


def test_an_accent_may_be_composed_either_way(owner, stranger):
    sign_in(stranger, "correct ho\u0308rse")
    assert is_signed_in(stranger)


def test_a_name_may_have_any_letter_case_and_gets_no_more_guesses_by_that(store, stranger):
    credentials.set_password(store.add_account("ann@example.org"), PASSWORD)
    names = ["ann@example.org".replace(letter, letter.upper()) for letter in "anexmp"]
    sign_in(stranger, PASSWORD, "Ann@Example.ORG")
    assert is_signed_in(stranger)
    stranger = stranger.application.test_client()
    assert [sign_in(stranger, "wrong", name).status_code for name in names] == [401] * 5 + [429]


def test_a_wrong_password_and_a_wrong_name_look_alike(owner, store, stranger):
    store.add_account("locked")
    tries = [("default", "wrong"), ("nobody", PASSWORD), ("locked", ""), ("locked", PASSWORD)]
    answers = [sign_in(stranger, password, name) for name, password in tries]
    assert len({(answer.status_code, text_of(answer)) for answer in answers}) == 1
    assert (answers[0].status_code, is_signed_in(stranger)) == (401, False)


def test_signing_in_never_leads_to_another_site(client):
    for wanted in ["//example.org", "https://example.org", "/\\example.org", "/\t/example.org"]:
        assert client.get("/sign-in", query_string={"next": wanted}).location == "/"


def test_guesses_are_limited_until_time_has_passed(owner, stranger, monkeypatch):
    assert [sign_in(stranger, "wrong").status_code for _ in range(6)] == [401] * 5 + [429]
    refused = sign_in(stranger, PASSWORD, headers={"X-Forwarded-For": "192.0.2.1"})
    assert (refused.status_code, "5 minutes" in refused.text) == (429, True)
    assert 0 < int(refused.headers["Retry-After"]) <= 300

    later = time.monotonic() + 301
    monkeypatch.setattr(throttle, "time", SimpleNamespace(monotonic=lambda: later))
    assert sign_in(stranger, PASSWORD).status_code == 303


def test_one_guesser_does_not_lock_the_owner_out(owner, app):
    guesser = app.test_client()
    guesser.environ_base["REMOTE_ADDR"] = "192.0.2.1"
    statuses = [sign_in(guesser, "wrong", f"name{n % 10}").status_code for n in range(21)]
    assert statuses == [401] * 20 + [429]
    assert sign_in(app.test_client(), PASSWORD).status_code == 303


def test_guesses_at_one_name_from_many_addresses_are_limited():
    limit = throttle.Throttle()
    for number in range(50):
        limit.attempt(f"192.0.2.{number}", "ann")
    with pytest.raises(throttle.TooManyRequests):
        limit.attempt("192.0.2.99", "ann")


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_the_cookie_is_safe(owner, stranger, scheme):
    answer = sign_in(stranger, PASSWORD, base_url=f"{scheme}://localhost")
    flags = set(answer.headers["Set-Cookie"].split("; "))
    assert {"HttpOnly", "SameSite=Lax", "Path=/"} <= flags
    assert ("Secure" in flags) == (scheme == "https")


def test_no_file_holds_a_password_or_a_token(owner, home):
    token = credentials.new_token(owner, "zzname")
    stored = b"".join(file.read_bytes() for file in home.iterdir())
    assert [text.encode() in stored for text in ("zzname", PASSWORD, token)] == [True, False, False]


def test_a_session_outlasts_a_restart_but_not_its_password(store, account, client):
    restarted = create_app(store).test_client()
    restarted.set_cookie("spamfilter_session", client.get_cookie("spamfilter_session").value)
    assert is_signed_in(restarted)
    credentials.set_password(account, PASSWORD)
    assert not is_signed_in(restarted)


def test_a_session_does_not_pass_to_a_new_account_of_the_same_name(store, account, client):
    account.delete()
    assert not is_signed_in(client)
    store.account()
    assert not is_signed_in(client)


def test_the_session_key_is_private_and_never_weak(app, store, home):
    key = home / sessions.KEY_FILE
    assert key.stat().st_mode & 0o777 == 0o600
    key.write_bytes(b"")
    with pytest.raises(SpamFilterError, match="Remove it"):
        create_app(store)


def test_the_owners_link_works_until_a_password_is_set(app, account):
    link, first, second = owner_link(app, account), app.test_client(), app.test_client()
    assert "the link that" in text_of(first.get("/sign-in"))
    for wrong in (link[:-1], "/sign-in/link", "/sign-in/link?secret=é"):
        assert (first.get(wrong).status_code, is_signed_in(first)) == (401, False)
    assert (first.get(link).location, is_signed_in(first)) == ("/", True)

    credentials.set_password(account, PASSWORD)

    assert (second.get(link).status_code, is_signed_in(second)) == (401, False)


def test_under_wsgi_there_is_no_link_and_the_page_says_how_to_set_a_password():
    module = runpy.run_path(str(Path(__file__).parents[2] / "wsgi.py"))
    with module["store"]:
        client = module["app"].test_client()
        assert "spamfilter account password" in text_of(client.get("/", follow_redirects=True))
        assert client.get("/sign-in/link?secret=").status_code == 401
        assert client.get("/healthz").json == {"status": "ok"}
