import pytest

from spamfilter.app.accounts import credentials
from spamfilter.app.accounts.accounts import Store
from spamfilter.errors import StoreError
from spamfilter.web import create_app
from tests.support.forms import form_in, sign_in, text_of

PASSWORD = "correct horse"
FORWARDED = {
    "X-Forwarded-Host": "mail.example.org",
    "X-Forwarded-Proto": "https",
    "X-Forwarded-Prefix": "/spam",
}


@pytest.fixture
def configured(account, monkeypatch):
    """A client of an app with these operator's settings."""
    credentials.set_password(account, PASSWORD)

    def make(**settings):
        for name, value in settings.items():
            monkeypatch.setenv(f"SPAMFILTER_{name.upper()}", value)
        with Store.open() as reread:
            return create_app(Store(account.database, reread.config)).test_client()

    return make


def test_only_addresses_and_known_names_are_answered(configured):
    client = configured(allowed_hosts="Mail.Example.org")
    for host in ["localhost:8025", "127.0.0.1", "[::1]:80", "MAIL.example.org.", "192.0.2.1"]:
        assert client.get("/healthz", headers={"Host": host}).status_code == 200
    for host in ["example.org", "localhost.example.org", "127.0.0.1.example.org", "[", "a b"]:
        answer = client.get("/healthz", headers={"Host": host})
        assert (answer.status_code, "allowed_hosts" in answer.text) == (400, True)


def test_a_form_needs_its_own_sessions_token(account, client_for):
    mine, theirs = client_for(account), client_for(account)
    mine.environ_base["HTTP_X_CSRFTOKEN"] = theirs.environ_base["HTTP_X_CSRFTOKEN"]
    answer = mine.post("/account/tokens")
    assert (answer.status_code, "Reload it" in answer.text) == (400, True)
    assert credentials.tokens(account) == []


def test_every_kind_of_answer_carries_the_content_policy(client, stranger):
    for answer in [client.get("/model"), client.get("/nothing"), stranger.get("/sign-in")]:
        policy = answer.headers["Content-Security-Policy"]
        assert (policy.startswith("default-src 'none'"), "unsafe" in policy) == (True, False)
        assert answer.headers["Cache-Control"] == "no-store"


def test_a_stranger_is_not_told_where_a_broken_store_is(stranger, monkeypatch):
    def broken(self):
        raise StoreError("Cannot open /private/place.")

    monkeypatch.setattr(Store, "accounts", broken)
    answer = stranger.get("/healthz")
    assert (answer.status_code, "private" in answer.text) == (503, False)


def test_a_fault_is_neither_shown_nor_quoted(app, client, api_for, account, monkeypatch, caplog):
    app.testing = False
    monkeypatch.setattr("spamfilter.app.learning.stats.Stats", lambda *_: 1 / 0)
    page, api = client.get("/model"), api_for(account).get("/api/v1/stats")
    assert (page.status_code, api.status_code) == (500, 500)
    assert api.json["error"] in text_of(page)
    assert "Division" not in page.text
    assert "ZeroDivisionError" in caplog.text
    assert "division by zero" not in caplog.text


def test_forwarding_headers_count_only_from_a_trusted_proxy(configured):
    client = configured(trusted_proxies="192.0.2.0/24", allowed_hosts="mail.example.org")
    assert client.get("/", headers=FORWARDED).location == "/sign-in"
    client.environ_base["REMOTE_ADDR"] = "192.0.2.7"
    assert client.get("/", headers=FORWARDED).location == "/spam/sign-in"
    cookie = client.get("/sign-in", headers=FORWARDED).headers["Set-Cookie"]
    assert {"Secure", "Path=/spam"} <= set(cookie.split("; "))


def test_behind_a_trusted_proxy_each_visitor_has_their_own_guesses(configured):
    client = configured(trusted_proxies="127.0.0.1")
    statuses = [
        sign_in(client, "wrong", headers={"X-Forwarded-For": f"10.0.0.{n}, 192.0.2.1"}).status_code
        for n in range(6)
    ]
    assert statuses == [401] * 5 + [429]
    assert sign_in(client, PASSWORD, headers={"X-Forwarded-For": "192.0.2.2"}).status_code == 303


@pytest.mark.parametrize("prefix_sent", ["", "/spam"], ids=["cut", "kept"])
@pytest.mark.parametrize("trusted", ["", "127.0.0.1"], ids=["unknown", "trusted"])
def test_under_the_public_url_whether_or_not_the_proxy_cuts_the_prefix(
    configured, prefix_sent, trusted
):
    client = configured(public_url="https://mail.example.org/spam/", trusted_proxies=trusted)

    def through_proxy(url, cookie="", **options):
        assert url.startswith("/spam/")
        return client.application.test_client(use_cookies=False).open(
            prefix_sent + url.removeprefix("/spam"),
            headers=FORWARDED | {"Host": "mail.example.org", "Cookie": cookie.partition(";")[0]},
            **options,
        )

    page = through_proxy(through_proxy("/spam/model").location)
    action, fields = form_in(page)
    fields["password"] = PASSWORD
    answer = through_proxy(action, page.headers["Set-Cookie"], method="POST", data=fields)

    cookie = answer.headers["Set-Cookie"]
    assert {"Secure", "Path=/spam"} <= set(cookie.split("; "))
    assert text_of(through_proxy(answer.location, cookie), "h1") == "Model"
    assert through_proxy("/spam/api/v1/stats").status_code == 401
    assert through_proxy("/spam/api/v1/openapi.json").json["servers"] == [{"url": "/spam/api/v1"}]
