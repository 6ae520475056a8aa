"""Walks over app.url_map, so that a new route is covered the moment it exists."""

import re
import socket

import pytest
from selectolax.lexbor import LexborHTMLParser

from spamfilter.web import create_app
from spamfilter.web.views import jobs
from tests.support.fixtures.stores import on_both_databases
from tests.support.furnishing import MARK, furnish, routes
from tests.support.made_up import labelled_mail
from tests.support.rows import all_that_is_owned
from tests.support.steps import finish_jobs, train_on

PUBLIC = {"static", "health.healthz", "api.openapi"}
PUBLIC |= {"sign_in.form", "sign_in.submit", "sign_in.link"}
PUBLIC |= {"sign_in.password_form", "sign_in.set_password", "digest.page", "digest.act"}
PUBLIC |= {"metrics.metrics"}
SEARCHES = [
    "list=all",
    "list=labelled",
    "list=review",
    "list=doubtful",
    "list=mistakes",
    "q=zzpriv",
    "q=cash",
    "tokens=all",
]


@pytest.fixture(autouse=True)
def no_connections(store, monkeypatch):
    def refuse(*_, **__):
        pytest.fail("a route tried to reach a server")

    monkeypatch.setattr(socket, "getaddrinfo", refuse)
    monkeypatch.setattr(socket.socket, "connect", refuse)


@pytest.fixture
def arguments(app, store, account):
    found = furnish(store, account)
    jobs.of(app).retrain(account)
    finish_jobs(jobs.of(app))
    return found


@pytest.fixture
def walk(app, arguments):
    return list(routes(app, arguments))


@pytest.fixture
def neighbour(store, arguments):
    """Some of its mail is the same, and from the same senders."""
    other = store.add_account("neighbour")
    train_on(other, labelled_mail(6))
    return other


@pytest.fixture
def visitor(client_for, api_for):
    """Signed in for the pages, and with a token for the API."""

    def both(account):
        client = client_for(account)
        client.environ_base |= api_for(account).environ_base
        return client

    return both


def pages(walk):
    return [url for rule, method, url in walk if method == "GET" and rule.endpoint not in PUBLIC]


def posted_forms(page):
    """Each form with every box ticked, once for each of its buttons."""
    tree = LexborHTMLParser(page.text)
    for form in tree.css("form[method=post]"):
        outside = tree.css(f"[form='{form.id}']") if form.id else []
        controls = form.css("input, button") + outside
        fields = {}
        for node in controls:
            name = node.attributes.get("name")
            if node.tag == "input" and name not in (None, "csrf_token"):
                fields.setdefault(name, []).append(node.attributes.get("value") or "")
        for button in [node.attributes for node in controls if node.tag == "button"] or [{}]:
            pressed = {button["name"]: [button.get("value")]} if "name" in button else {}
            action = button.get("formaction") or form.attributes.get("action")
            yield action or page.request.path, fields | pressed


def test_a_stranger_gets_nothing_and_changes_nothing(app, account, stranger, walk):
    before = all_that_is_owned(app, account)
    for rule, method, url in walk:
        answer = stranger.open(url, method=method)
        assert MARK not in answer.text, url
        if url.startswith("/api/") and rule.endpoint not in PUBLIC:
            assert (answer.status_code, list(answer.json)) == (401, ["error"]), url
        elif rule.endpoint not in PUBLIC:
            assert (answer.status_code, answer.location[:8]) == (302, "/sign-in"), url
    assert all_that_is_owned(app, account) == before


def test_no_change_is_made_by_cookie_alone(client, walk):
    del client.environ_base["HTTP_X_CSRFTOKEN"]
    for _, method, url in walk:
        if method != "GET":
            answer = client.open(url, method=method)
            assert answer.status_code == 401 or "came from another site" in answer.text, url


def test_the_owner_reaches_every_page_and_all_links_keep_a_path_prefix(account, visitor, walk):
    """It also proves that the walk's arguments name real things."""
    owner = visitor(account)
    cookie = owner.get_cookie("spamfilter_session").value
    owner.set_cookie("spamfilter_session", cookie, path="/spam")
    for url in pages(walk):
        answer = owner.get(url, base_url="http://localhost/spam")
        assert answer.status_code == 200, url
        if answer.mimetype == "text/html":
            assert re.findall(r"""=["'](/(?!spam/)[^"']*)""", answer.text) == [], url


@on_both_databases
def test_what_a_neighbour_sees_does_not_depend_on_the_account(
    app, store, account, neighbour, visitor, walk
):
    def everything_seen(client):
        urls = pages(walk)
        urls += [f"{url}?{s}" for url in ("/", "/api/v1/messages", "/model") for s in SEARCHES]
        answers = {url: client.get(url) for url in [*urls, "/model/look-up?q=cash"]}
        for url in ("/api/v1/classify", "/api/v1/explain"):
            answers[url] = client.post(url, data=f"\n{MARK} cash meeting")
        varying = re.compile(rb'name="(csrf_token|form_id)" value="[^"]*"')
        return {url: (a.status_code, varying.sub(b"", a.data)) for url, a in answers.items()}

    client = visitor(neighbour)
    seen = everything_seen(client)

    account.delete()
    client.application = create_app(store)  # which has never heard of the account's jobs

    for url, answer in everything_seen(client).items():
        assert seen[url] == answer, url


@on_both_databases
def test_a_neighbour_changes_nothing_by_any_route_or_by_the_owners_own_forms(
    app, account, neighbour, client, visitor, arguments, walk
):
    def attempt(method, url, **body):
        nonlocal theirs
        answer = theirs.open(url, method=method, **body)
        if url.startswith("/sign-out"):
            theirs = visitor(neighbour)
        assert answer.status_code not in (401, 405) or url == "/sign-in", url
        assert "came from another site" not in answer.text, url  # it reached the view
        assert MARK not in answer.text or MARK in repr(body), url

    theirs = visitor(neighbour)
    answers = (client.get(url) for url in [*pages(walk), "/?list=all"])
    forms = [
        form for page in answers if page.mimetype == "text/html" for form in posted_forms(page)
    ]
    before = all_that_is_owned(app, account)

    for url, fields in {repr([url, {**f, "form_id": 0}]): (url, f) for url, f in forms}.values():
        attempt("POST", url, data=fields)
    for _, method, url in walk:
        if method != "GET":
            attempt(method, url, data=arguments | {"label": "ham"})
            attempt(method, url, json={"label": "ham"})
    finish_jobs(jobs.of(app))

    assert all_that_is_owned(app, account) == before
    client.post("/label", data=arguments | {"label": "ham"})  # the owner's same request does
    assert all_that_is_owned(app, account)[0] != before[0]


def test_no_form_acts_again_when_it_is_sent_again(app, account, visitor, walk, monkeypatch):
    def no_such_host(*_, **__):
        raise socket.gaierror

    monkeypatch.setattr(socket, "getaddrinfo", no_such_host)  # the owner's forms test a mailbox
    client = visitor(account)
    answers = (client.get(url) for url in [*pages(walk), "/?list=all"])
    forms = {
        (url, repr({**fields, "form_id": None})): fields
        for page in answers
        if page.mimetype == "text/html"
        for url, fields in posted_forms(page)
    }
    assert len(forms) > 10
    for (url, _), fields in forms.items():
        assert "form_id" in fields, f"The form for {url} must call hidden_fields()."
        if url.startswith("/sign-out"):
            continue
        first = client.post(url, data=fields)
        finish_jobs(jobs.of(app))
        after_first = all_that_is_owned(app, account)
        second = client.post(url, data=fields)
        finish_jobs(jobs.of(app))
        assert (second.status_code, second.location) == (first.status_code, first.location), url
        assert all_that_is_owned(app, account) == after_first, url
