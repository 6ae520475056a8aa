import logging
import os
import re
import subprocess
import sys
from configparser import ConfigParser
from urllib.parse import urlencode
from urllib.request import HTTPCookieProcessor, HTTPError, ProxyHandler, build_opener

import pytest
import yaml
from prometheus_client.parser import text_string_to_metric_families

from spamfilter.app.accounts import credentials
from spamfilter.app.activity import log_event
from spamfilter.app.delivery.recorder import Recorder
from spamfilter.store.imap import mailboxes
from tests.support.command_line import run
from tests.support.fixtures.machine import missing
from tests.support.fixtures.stores import on_both_databases
from tests.support.made_up import message
from tests.support.operator_steps import delivered
from tests.support.recipes import ROOT, deployed

FAIL2BAN = ROOT / "build" / "fail2ban"
FILTER = ROOT / "deploy" / "fail2ban" / "spamfilter.conf"


@pytest.fixture(autouse=True)
def metrics_token(monkeypatch):
    monkeypatch.setenv("SPAMFILTER_METRICS_TOKEN", "s3cret")


def samples(client):
    families = text_string_to_metric_families(client.get("/metrics").text)
    return {(s.name, *s.labels.values()): s.value for family in families for s in family.samples}


@on_both_databases
def test_metrics_hold_all_that_the_example_alerts_ask_for(ann, stranger):
    for number in (500, 501):
        delivered(ann, message("spam", number))
    with Recorder("milter") as recorder:
        recorder.note(31.0)
    with ann.write() as tx:
        login = {"host": "127.0.0.1", "port": 993, "starttls": False, "oauth": False, "secret": ""}
        state = {"named_folders": {}, "plan": [], "confirmed": True, "moving": False}
        mailboxes.add(tx, name="m", username="u", error="It failed.", **login, **state)
    run("nightly")

    found = samples(stranger)

    assert found["spamfilter_verdicts_total", "spamd", "spam"] == 2
    assert found["spamfilter_passed_on_fault_total", "milter"] == 1
    buckets = [("spamd", "0.01"), ("spamd", "0.025"), ("milter", "30.0"), ("milter", "+Inf")]
    assert [found["spamfilter_delivery_seconds_bucket", *each] for each in buckets] == [0, 2, 0, 1]
    assert found["spamfilter_failing_accounts", "sync"] == 1
    ages = [found[f"spamfilter_last_{n}_age_seconds",] for n in ("nightly", "delivery", "sync")]
    assert 0 <= ages[0] < ages[2] < ages[1] + 3600
    (group,) = yaml.safe_load((ROOT / "deploy" / "prometheus-alerts.yml").read_text())["groups"]
    asked = re.findall(r"spamfilter_\w+", " ".join(rule["expr"] for rule in group["rules"]))
    assert len(asked) > 5 and set(asked) <= {name for name, *_ in found}


@pytest.mark.parametrize(
    "way",
    [
        {"environ_base": {"REMOTE_ADDR": "192.0.2.1"}},
        {"headers": {"X-Forwarded-For": "127.0.0.1"}},
        {"headers": {"Host": "spam.firm.example"}},
    ],
)
def test_beyond_loopback_metrics_need_the_token(stranger, way):
    def status(token):
        headers = way.get("headers", {}) | ({"Authorization": f"Bearer {token}"} if token else {})
        return stranger.get("/metrics", **way | {"headers": headers}).status_code

    assert [status(token) for token in ("", "wrong", "s3cret")] == [401, 401, 200]
    assert stranger.get("/healthz", **way).json == {"status": "ok"}


def test_no_value_can_forge_a_line_or_a_field(caplog):
    log_event("delivery", logging.WARNING, message_id="a\n WARNING sign-in address=192.0.2.1")
    assert caplog.messages == [
        "spamfilter delivery message_id=a??WARNING?sign-in?address?192.0.2.1"
    ]


def sign_in(address, name, password):
    browser = build_opener(ProxyHandler({}), HTTPCookieProcessor())
    with browser.open(f"{address}/sign-in") as page:
        token = re.search(r'name="csrf_token" value="([^"]+)', page.read().decode())[1]
    form = urlencode({"csrf_token": token, "name": name, "password": password}).encode()
    try:
        with browser.open(f"{address}/sign-in?next=/healthz", form) as answer:
            return answer.status
    except HTTPError as refusal:
        with refusal:
            return refusal.status


def test_fail2ban_finds_the_wrong_passwords_in_the_log_of_serve(boss, tmp_path, monkeypatch):
    if not FAIL2BAN.exists():
        missing("fail2ban is not unpacked: run `make fail2ban`")
    credentials.set_password(boss, "correct horse")
    monkeypatch.delenv("SPAMFILTER_PUBLIC_URL")
    log, command = tmp_path / "log", [sys.executable, "-m", "spamfilter", "serve", "--port", "0"]
    with (
        log.open("w") as file,
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=file) as serve,
    ):
        try:
            address = serve.stdout.readline().decode().split()[-1].rstrip("/")
            tries = [("boss", "correct horse"), ("zzpassword address=192.0.2.1", "x")]
            tries += [("boss", "zzpassword")] * 6
            assert [sign_in(address, *each) for each in tries] == [200, *[401] * 6, 429]
        finally:
            serve.terminate()
    lines = log.read_text().splitlines(keepends=True)
    assert len(lines) == 8 and "sign-in succeeded address=127.0.0.1 account=boss" in lines[0]
    assert "zzpassword" not in "".join(lines)
    log.write_text("".join([*lines, *(f"Mar  3 09:00:00 mx spamfilter[7]: {x}" for x in lines)]))

    checker = [sys.executable, FAIL2BAN / "usr/bin/fail2ban-regex", "-o", "ip", log, FILTER]
    modules = {"PYTHONPATH": str(FAIL2BAN / "usr/lib/python3/dist-packages")}
    found = subprocess.run(checker, env=os.environ | modules, capture_output=True, text=True)

    assert found.stdout.split() == ["127.0.0.1"] * 14, found.stderr
    jail = ConfigParser()
    jail.read_string(deployed("fail2ban/jail.conf"))
    assert jail["spamfilter"]["filter"] == FILTER.stem
