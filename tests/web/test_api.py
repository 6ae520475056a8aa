import json
import re
from importlib.resources import files

import pytest
from click.testing import CliRunner
from jsonschema import Draft202012Validator

from spamfilter.app.accounts import credentials
from spamfilter.app.inbox import lists
from spamfilter.app.learning.stats import account_stats
from spamfilter.cli import main
from spamfilter.mail import MAX_MESSAGE_BYTES
from spamfilter.terms import Engine
from tests.support.made_up import message

DOCUMENT = json.loads(files("spamfilter.web").joinpath("openapi.json").read_text())
SPAM = message("spam", 500, "a=b&c=%zz+d")


def closed(schema):
    """With no field allowed that the document does not name."""
    if not isinstance(schema, dict):
        return schema
    extra = {"additionalProperties": False} if "properties" in schema else {}
    return {key: closed(value) for key, value in schema.items()} | extra


def documented_path(rule):
    return re.sub(r"<\w+:(\w+)>", r"{\1}", rule.rule.removeprefix("/api/v1"))


def resolved(node):
    if "$ref" not in node:
        return node
    _, _, kind, name = node["$ref"].split("/")
    return DOCUMENT["components"][kind][name]


@pytest.fixture
def api(app, api_for, account):
    """Calls the API, and holds each call and its answer to the OpenAPI document."""
    client = api_for(account)

    def call(method, path, **options):
        response = client.open(f"/api/v1{path}", method=method, **options)
        rule, _ = app.url_map.bind("").match(response.request.path, method, return_rule=True)
        operation = DOCUMENT["paths"][documented_path(rule)][method.lower()]
        parameters = {resolved(each)["name"] for each in operation.get("parameters", [])}
        assert {*response.request.args, *rule.arguments} <= parameters
        answer = resolved(operation["responses"][str(response.status_code)])
        schema = answer["content"][response.mimetype]["schema"]
        whole = closed(schema | {"components": DOCUMENT["components"]})
        Draft202012Validator(whole).validate(response.json)
        return response

    return call


def test_rules_are_set_listed_and_removed(api, finish_jobs):
    stored = api("POST", "/messages", data=SPAM).json["id"]
    rule = {"pattern": "@example.org", "kind": "block"}

    assert api("PUT", "/senders/@Example.org", json={"kind": "block"}).json == rule
    finish_jobs()

    assert api("GET", f"/messages/{stored}").json["verdict"] == "spam"
    assert api("POST", "/explain", data=SPAM).json["tokens"][0]["field"] == "rule"
    assert api("GET", "/senders").json["rules"] == [rule]
    assert api("PUT", "/senders/nobody", json={"kind": "block"}).status_code == 400
    assert api("PUT", "/senders/a@b.example", json={"kind": "maybe"}).status_code == 400
    assert [api("DELETE", "/senders/@example.org").status_code for _ in "12"] == [200, 404]


def test_the_document_names_exactly_the_routes(app, stranger):
    served = stranger.get("/api/v1/openapi.json").json
    routes = {
        (documented_path(rule), method.lower())
        for rule in app.url_map.iter_rules()
        for method in rule.methods - {"HEAD", "OPTIONS"}
        if rule.rule.startswith("/api/")
    }
    assert {(path, method) for path, item in served["paths"].items() for method in item} == routes
    parameters = served["components"]["parameters"]
    assert parameters["engine"]["schema"]["enum"] == list(Engine)
    assert parameters["list"]["schema"]["enum"] == list(lists.LISTS)


@pytest.mark.parametrize("command", ["classify", "explain"])
def test_a_token_from_the_command_line_gets_the_command_lines_answer(trained, api, command):
    token = CliRunner().invoke(main, ["account", "token"]).stdout.strip()
    for engine in Engine:
        arguments = [command, "--json", "--engine", engine, "-"]
        expected = json.loads(CliRunner().invoke(main, arguments, input=SPAM).stdout)
        headers = {"Authorization": f"Bearer {token}"}
        answer = api("POST", f"/{command}?engine={engine}", data=SPAM, headers=headers).json
        assert answer == expected | {"source": "request"}
    assert account_stats(trained).messages == 60


def test_the_body_is_the_message_whatever_its_content_type(trained, api):
    plain = api("POST", "/classify", data=SPAM).json
    assert plain["verdict"] == "spam"
    for kind in (
        "application/x-www-form-urlencoded",
        "multipart/form-data; boundary=x",
        "application/json",
        "message/rfc822",
        "text/plain; charset=utf-16",
    ):
        assert api("POST", "/classify", data=SPAM, content_type=kind).json == plain


def test_an_empty_store_says_what_is_missing(api):
    answer = api("POST", "/classify", data=SPAM).json
    assert (answer["verdict"], "5 more spam" in answer["note"]) == ("unsure", True)


def test_without_a_good_token_the_answer_is_401(account, client, stranger):
    revoked = credentials.new_token(account)
    credentials.revoke_token(account, credentials.tokens(account)[0].id)
    good = credentials.new_token(account)
    wrong = ["", "Bearer", "Bearer a=b", "Bearer é", f"Bearer {revoked}", f"Basic {good}"]
    for value in wrong:
        response = stranger.get("/api/v1/stats", headers={"Authorization": value})
        assert (response.status_code, response.headers["WWW-Authenticate"]) == (401, "Bearer")
        assert "spamfilter account token" in response.json["error"]
    assert client.get("/api/v1/stats").status_code == 401  # a cookie is no token
    bearer = {"Authorization": f"bearer {good}"}
    assert stranger.get("/api/v1/stats", headers=bearer).status_code == 200
    assert stranger.get("/model", headers=bearer).status_code == 302  # nor a token a cookie


def test_store_label_and_unlabel(api):
    added = api("POST", "/messages", data=SPAM)
    assert (added.status_code, added.json["label"]) == (201, None)
    path = f"/messages/{added.json['id']}"

    assert api("PUT", f"{path}/label", data='{"label": "Ham"}').json["label"] == "ham"
    assert api("GET", "/stats").json["ham"] == 1

    again = api("POST", "/messages?label=spam", data=SPAM)
    assert (again.status_code, again.json["id"]) == (200, added.json["id"])
    assert api("GET", path).json["label"] == "spam"

    assert api("DELETE", f"{path}/label").json["label"] is None
    stats = api("GET", "/stats").json
    assert [stats[name] for name in ("messages", "spam", "ham", "tokens")] == [1, 0, 0, 0]


def test_pages_hold_every_message_once_and_then_end(trained, api):
    first, second, third = (api("GET", f"/messages?page={n}").json for n in (1, 2, 3))
    assert [page["next_page"] for page in (first, second, third)] == [2, None, None]
    ids = [found["id"] for page in (first, second, third) for found in page["messages"]]
    assert sorted(ids) == list(range(1, 61))
    found = api("GET", "/messages?list=spam&q=from:spam3@").json
    assert [each["sender"] for each in found["messages"]] == ["spam3@example.org"] * 4
    assert found["counts"]["spam"] == 30


def test_retrain_runs_in_the_background(trained, api, finish_jobs):
    assert api("POST", "/retrain").status_code == 202
    finish_jobs()
    job = api("GET", "/jobs").json
    assert (job["state"], job["last_retrain"]["spam"]) == ("idle", 30)


def test_bad_requests_name_the_remedy(api):
    api("POST", "/messages", data=SPAM)
    for method, path, body, status, words in [
        ("POST", "/classify", b"", 400, "--data-binary"),
        ("POST", "/classify?engine=magic", SPAM, 400, "multinomial"),
        ("POST", "/messages?label=eggs", SPAM, 400, "ham, spam"),
        ("GET", "/messages?list=eggs", None, 400, "unsure"),
        ("GET", "/messages?page=0", None, 400, "whole number"),
        ("GET", f"/messages?page={10**30}", None, 400, "whole number"),
        ("GET", "/messages/2", None, 404, "not in the store"),
        ("DELETE", "/messages/2/label", None, 404, "not in the store"),
        ("PUT", "/messages/1/label", "spam", 400, '{"label": "spam"}'),
        ("PUT", "/messages/1/label", '["spam"]', 400, '{"label": "spam"}'),
        ("PUT", "/messages/1/label", "[" * 100_000, 400, '{"label": "spam"}'),
        ("PUT", "/messages/1/label", '{"label": null}', 400, '{"label": "spam"}'),
        ("PUT", "/messages/1/label", b" " * (2 << 20), 413, "1 MB"),
    ]:
        response = api(method, path, data=body)
        assert (response.status_code, words in response.json["error"]) == (status, True), path


def test_a_message_may_be_large_but_not_over_the_limit(api):
    assert api("POST", "/classify", data=SPAM + b" " * (2 << 20)).status_code == 200
    too_long = {"CONTENT_LENGTH": str(MAX_MESSAGE_BYTES + 1)}
    for path in ("/classify", "/explain", "/messages"):
        response = api("POST", path, data=SPAM, environ_overrides=too_long)
        assert (response.status_code, "50 MB" in response.json["error"]) == (413, True)


def test_unknown_addresses_and_methods_are_json_errors(api_for, account):
    client = api_for(account)
    for path, status in [("nothing", 404), (f"messages/{10**30}", 404), ("classify", 405)]:
        response = client.get(f"/api/v1/{path}")
        assert (response.status_code, list(response.json)) == (status, ["error"])
    assert "POST" in response.headers["Allow"]
