"""OAuth against a loopback mock of Google's and Microsoft's documented endpoints."""

import base64
import hashlib
import html
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit
from urllib.request import urlopen

import pytest

from spamfilter.cli import imap_sign_in
from spamfilter.imap import mailboxes
from spamfilter.imap.connection.oauth import ENDPOINTS
from tests.support.imap.commands import run
from tests.support.imap.dovecot import HOST, TOKEN


class Provider(HTTPServer):
    """Google wants a client secret. Microsoft wants none, and replaces each refresh token."""

    def __init__(self):
        super().__init__((HOST, 0), TokenEndpoint)
        self.codes, self.refresh_token, self.issued = {}, None, 0

    def consent(self, url):
        """What the browser is sent back to after the person has agreed."""
        name, asked = urlsplit(url).path.split("/")[1], dict(parse_qsl(urlsplit(url).query))
        assert (asked["response_type"], asked["code_challenge_method"]) == ("code", "S256")
        assert asked["scope"] == ENDPOINTS[name].scope
        assert name == "microsoft" or asked["access_type"] == "offline"
        self.codes[code := f"code/{len(self.codes)}"] = asked
        return f"{asked['redirect_uri']}?{urlencode({'state': asked['state'], 'code': code})}"

    def token(self, name, form):
        secret = "client-s3cret" if name == "google" else None
        if (form["client_id"], form.get("client_secret")) != ("my-app", secret):
            return {"error": "invalid_client", "error_description": "Unauthorized"}
        is_first = form["grant_type"] == "authorization_code"
        if is_first:
            asked, digest = self.codes[form["code"]], hashlib.sha256(form["code_verifier"].encode())
            challenge = base64.urlsafe_b64encode(digest.digest()).decode().rstrip("=")
            valid = (challenge, form["redirect_uri"]) == (
                asked["code_challenge"],
                asked["redirect_uri"],
            )
        else:
            valid = form["refresh_token"] == self.refresh_token
        if not valid:
            return {"error": "invalid_grant", "error_description": "It has expired.\r\nTrace ID: 1"}
        answer = {"access_token": TOKEN, "token_type": "Bearer", "expires_in": 3599}
        if is_first or name == "microsoft":
            self.issued += 1
            answer["refresh_token"] = self.refresh_token = f"refresh-s3cret-{self.issued}"
        return answer


class TokenEndpoint(BaseHTTPRequestHandler):
    def do_POST(self):
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        answer = self.server.token(self.path.split("/")[1], form)
        self.send_response(400 if "error" in answer else 200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def provider(monkeypatch):
    with Provider() as server:
        base = f"http://{HOST}:{server.server_port}"
        urls = {name: [f"{base}/{name}/authorize", f"{base}/{name}/token"] for name in ENDPOINTS}
        monkeypatch.setenv("SPAMFILTER_IMAP_OAUTH_URLS", json.dumps(urls))
        monkeypatch.setenv("NO_PROXY", "*")
        monkeypatch.setenv("no_proxy", "*")
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        yield server
        server.shutdown()


@pytest.fixture
def kind():
    return "oauth"


def test_the_command_signs_in_keeps_the_newest_token_and_signs_in_again(
    person, provider, home, monkeypatch
):
    shown = []

    def browser(line):
        shown.append(line)
        if line.startswith("http") and len(shown) < 3:
            back = provider.consent(line).replace("localhost", HOST)
            threading.Thread(target=lambda: urlopen(back).close()).start()

    monkeypatch.setattr(imap_sign_in, "warn", browser)
    server = ["--host", f"{HOST}:{person.port}", "--name", "work"]
    run("imap", "add", person.username, *server, "--oauth", "microsoft", "--client-id", "my-app")
    assert "stored 12" in run("imap", "sync")
    assert not [file for file in home.iterdir() if b"s3cret" in file.read_bytes()]
    with monkeypatch.context() as patch:
        throttled = {"error": "invalid_grant", "error_description": "AADSTS50196: A request loop."}
        patch.setattr(provider, "token", lambda *_: throttled)
        assert re.search(r"cannot sign you in now.*Try again", run("imap", "sync", status=1))
    provider.refresh_token = None
    assert re.search(r"expired.*`spamfilter imap sign-in work`", run("imap", "sync", status=1))
    assert "not the answer" in run("imap", "sign-in", "--paste", input="?code=1\n", status=1)
    monkeypatch.setattr("click.prompt", lambda *_, **__: provider.consent(shown[-1]))
    run("imap", "sign-in", "--paste")
    assert "nothing new" in run("imap", "sync")


def test_the_page_signs_in_once_for_each_start(
    store, account, client, person, provider, monkeypatch
):
    def start(path="", **fields):
        page = client.post(f"/mailboxes{path}", data=fields).text
        assert "s3cret" not in page
        return provider.consent(html.unescape(re.search(r'href="(http:[^"]*)', page)[1]))

    def back_at(url):
        return client.get(url, follow_redirects=True).text

    form = {"server": f"{HOST}:{person.port}", "username": person.username}
    form |= {"provider": "google", "client_id": "my-app", "client_secret": "client-s3cret"}
    assert "Check the client id" in back_at(start(**form | {"client_secret": "wrong"}))
    assert "not the answer" in back_at(start(**form).replace("state=", "state=x"))
    assert "gave no access" in back_at(start(**form).replace("code=", "error=access_denied&x="))
    assert mailboxes.listed(store, account) == []
    assert "What the first sync learns from" in back_at(url := start(**form))
    assert "No sign-in was started" in back_at(url)

    (mailbox,) = mailboxes.listed(store, account)
    provider.refresh_token = None
    assert (
        "Sign in again" in client.post(f"/mailboxes/{mailbox.id}/test", follow_redirects=True).text
    )
    assert "signed in again" in back_at(start(f"/{mailbox.id}/sign-in"))
    mailbox.test()

    store.add_account("other")
    assert "signed in again" in back_at(start(f"/{mailbox.id}/sign-in"))
    monkeypatch.setenv("SPAMFILTER_IMAP_HOSTS", "imap.example.test")
    assert "imap_hosts" in run("imap", "sign-in", status=1)
