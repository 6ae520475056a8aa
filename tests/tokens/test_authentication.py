"""Authentication-Results give tokens only where they name a trusted server."""

from spamfilter.mail import parse
from spamfilter.tokens import Tokenizer
from tests.support.command_line import run, run_json
from tests.support.made_up import message

OURS = "Authentication-Results: mx.example.net; dmarc={} header.from=example.org\n"
FORGED = "Authentication-Results: other.example; spf=pass smtp.mailfrom=example.org\n"


def with_headers(*headers):
    return "".join(headers).encode() + message("ham", 1)


def auth_tokens(*headers, servers=("mx.example.net",)):
    counts = Tokenizer(trusted_servers=servers).tokenize(parse(with_headers(*headers))).counts
    return [token for token in counts if token.startswith("auth:")]


def test_only_a_trusted_server_counts_and_its_failure_wins():
    assert auth_tokens(OURS.format("pass"), FORGED) == ["auth:dmarc=pass"]
    assert auth_tokens(FORGED, OURS.format("pass")) == []
    assert auth_tokens(OURS.format("pass"), OURS.format("fail")) == ["auth:dmarc=fail"]
    assert auth_tokens(OURS.format("pass"), servers=()) == []


def test_a_fingerprint_gives_its_settings_back():
    for tokenizer in (Tokenizer(), Tokenizer(True, ("*.example.org", "mx.example.net"))):
        assert Tokenizer.of(tokenizer.fingerprint) == tokenizer


def test_naming_a_server_makes_a_retrain_due_that_learns_its_results(monkeypatch):
    def evidence():
        (why,) = run_json("explain", "-", given=raw)
        return {t["token"]: t["evidence"] for t in why["tokens"] if t["field"] == "auth"}

    raw = with_headers(OURS.format("pass"))
    run("train", "--ham", "-", given=raw)
    run("train", "--spam", "-", given=message("spam", 1))
    monkeypatch.setenv("SPAMFILTER_TRUSTED_AUTHSERV", '["mx.example.net"]')
    assert (evidence(), run_json("stats")[0]["retrain_due"]) == ({}, True)

    run("retrain")

    assert evidence()["auth:dmarc=pass"] < 0
    run("check")
