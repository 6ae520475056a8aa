import pytest

from spamfilter.app.accounts import credentials
from tests.support.forms import form_in, rows_of, text_of


def set_password(client, new, current="", again=None, **more):
    action, fields = form_in(client.get("/account"), "form[action$=password]")
    client.environ_base["HTTP_X_CSRFTOKEN"] = fields["csrf_token"]
    return client.post(action, data={"current": current, "new": new, "again": again or new} | more)


def test_a_new_password_signs_out_every_other_browser(account, client_for):
    here, there = client_for(account), client_for(account)

    set_password(here, "first password")

    assert credentials.password_matches(account, "first password")
    assert "The password is set" in text_of(here.get("/account"))
    assert there.get("/account").status_code == 302


@pytest.mark.parametrize("keep", [False, True])
def test_a_new_password_revokes_the_tokens_unless_they_are_kept(store, account, client, keep):
    theirs, others = map(credentials.new_token, (account, store.add_account("other")))
    assert "keep_tokens" not in form_in(client.get("/account"), "form[action$=password]")[1]

    set_password(client, "first password", **({"keep_tokens": "on"} if keep else {}))

    def status(token):
        return client.get("/api/v1/stats", headers={"Authorization": f"Bearer {token}"}).status_code

    assert (status(theirs), status(others)) == (200 if keep else 401, 200)


def test_a_change_needs_the_current_password_and_a_sound_new_one(account, client):
    set_password(client, "first password")
    for new, current, again, reason in [
        ("second password", "wrong", None, "current password is wrong"),
        ("second password", "first password", "secnod password", "differ"),
        ("short", "first password", None, "8 to 1,000 characters"),
    ]:
        assert reason in text_of(set_password(client, new, current, again), "[role=alert]")
    assert credentials.password_matches(account, "first password")
    set_password(client, "second password", "first password")
    assert credentials.password_matches(account, "second password")


def test_a_token_is_shown_once_and_can_be_revoked(store, account, client):
    made = client.post("/account/tokens", data={"name": "<b>phone"})
    with client.session_transaction() as cookie:
        carried = repr(cookie)
    token = text_of(client.get(made.location), ".secret")
    assert token not in carried
    assert credentials.token_owner(store, token) == account
    page = client.get("/account")
    assert (token in page.text, rows_of(page, ".tokens")[0][0]) == (False, "<b>phone")

    for _ in range(2):
        assert client.post(form_in(page, "form[action$=revoke]")[0]).location == "/account"

    assert credentials.token_owner(store, token) is None
