from datetime import timedelta

import pytest

from spamfilter.app.delivery.records import all_deliveries, delete_expired_records, own_deliveries
from spamfilter.app.messages.add import add_message
from spamfilter.app.messages.delete import delete_messages
from spamfilter.app.scoring.explanation import explain
from spamfilter.app.senders.rules import change_rules
from spamfilter.store import accounts, site_values
from spamfilter.terms import now
from tests.support.command_line import run, run_json
from tests.support.fixtures.stores import on_both_databases
from tests.support.furnishing import routes
from tests.support.made_up import message
from tests.support.mime import wrapped
from tests.support.nights import age
from tests.support.operator_steps import delivered, traces_in
from tests.support.steps import finish_jobs, learn

SECRET = b"From: x@shop.example\nMessage-ID: <s1@shop.example>\nSubject: zzsecret\n\ncash prize\n"


def test_a_record_keeps_the_verdict_and_the_terms_as_they_were(ann):
    raw = message("spam", 500)
    change_rules(ann, {"@example.org": "block"})
    then, copy = explain(ann, raw), delivered(ann, raw)
    change_rules(ann, {"@example.org": None})
    learn(ann, raw, "ham")

    (found,) = run_json("--account", ann.name, "deliveries", "id:<spam500@example.org>")

    assert explain(ann, raw).score != then.score
    assert (found["verdict"], found["score"]) == ("spam", then.score)
    assert (found["sender"], found["points"]) == ("spam3@example.org", copy.stamp.points)
    assert found["terms"] == [{"token": t.token, "evidence": t.evidence} for t in then.tokens[:10]]
    assert "rule:block @example.org" in run("--account", ann.name, "deliveries").stdout


@on_both_databases
def test_a_search_goes_by_sender_day_recipient_and_message_id(store, ann, boss):
    three_days_ago = now() - timedelta(days=3)
    day = three_days_ago.astimezone()
    delivered(ann, SECRET, three_days_ago)
    delivered(ann, message("ham", 1))
    delivered(boss, message("ham", 2))

    def found(query):
        return [each.header_id.partition("@")[0] for each in all_deliveries(store, query, 0, 9)]

    assert found("") == ["ham2", "ham1", "s1"]
    assert found(f"FROM:X@Shop on:{day:%A}") == found(f"on:{day:%Y-%m-%d}") == ["s1"]
    assert found("before:yesterday") == found("s1@shop") == ["s1"]
    assert found("after:2d to:ann@") == ["ham1"]
    assert found("%") == []
    assert [r.subject for r, _ in own_deliveries(ann, "zzsec", 0, 9)] == ["zzsecret"]
    assert own_deliveries(boss, "zzsec", 0, 9) == []


def test_an_operator_sees_no_subject_or_term_on_any_route_or_command(
    app, store, ann, boss, client_for, api_for, smtp, caplog
):
    caplog.set_level("DEBUG", "spamfilter")
    raw = SECRET + b"zzsecretword"
    learn(ann, raw + b" again", "spam")
    assert "zzsecretword" in dict(delivered(ann, raw).terms)
    message_id = add_message(ann, raw, None, "spamd").ids[0]
    ann.change_settings({"digest": "daily"})
    smtp.refusal = "554 zzsecret is not allowed"
    seen = [run("nightly").output, run("digest", "--all", status=1).output]
    client = client_for(boss)
    client.environ_base |= api_for(boss).environ_base
    names = {name for rule in app.url_map.iter_rules() for name in rule.arguments}
    for _, method, url in routes(app, dict.fromkeys(names, message_id) | {"page": "table"}):
        if method == "GET" and not url.startswith("/gaussian"):
            seen.append(client.get(url, query_string={"name": ann.name}).text)
    for command in (["deliveries"], ["deliveries", "--json"], ["stats"], ["settings"]):
        seen.append(run(*command, "--all").output)

    everything = " ".join([*seen, caplog.text])
    assert "s1@shop.example" in client.get("/operator/deliveries").text
    assert "answered 554" in client.get("/operator").text
    assert "zzsecret" not in everything
    # Nor can one be found out by guessing.
    assert "s1@shop" not in client.get("/operator/deliveries?q=zzsecret").text
    assert client.get("/operator/deliveries?q=subject:zzsecret").status_code == 400
    assert "zzsecretword" in client_for(ann).get("/deliveries").text
    assert client_for(ann).get("/operator/deliveries").status_code == 403


def test_a_strangers_mail_is_recorded_for_the_operator_alone(store, ann, home):
    delivered(ann, SECRET, is_fallback=True)

    (found,) = run_json("deliveries", "--all")
    assert (found["account"], found["recipient"]) == (None, "nobody@firm.example")
    assert (own_deliveries(ann, "", 0, 9), traces_in(home)) == ([], [])
    run("delete", "--all", "--from", "@shop.example")
    assert run_json("deliveries", "--all") == []


@pytest.mark.parametrize("how", ["path", "stored", "sender", "age", "account", "expiry", "off"])
def test_a_record_leaves_no_trace_in_the_files(store, ann, home, client_for, app, how):
    delivered(ann, SECRET, now() - timedelta(days=31 if how == "expiry" else 3))
    delivered(ann, message("ham", 77))
    assert traces_in(home)
    as_ann = "--account", ann.name
    if how == "stored":
        key = add_message(ann, SECRET, None, "spamd").ids[0]
        client_for(ann).post("/delete", data={"message_id": key, "list": "all", "confirmed": "1"})
        finish_jobs(app.extensions["jobs"])
    elif how == "account":
        run("account", "remove", ann.name, "--yes")
    elif how in ("expiry", "off"):
        ann.change_settings({"record_days": "off"} if how == "off" else {})
        run("nightly")
    else:
        choice = {"path": ["-"], "sender": ["--from", "X@shop.example"], "age": ["--older-than", 2]}
        assert "1 delivery record" in run(*as_ann, "delete", *choice[how], given=SECRET).stdout

    assert traces_in(home) == []
    assert len(run_json("deliveries", "--all")) == (0 if how in ("account", "off") else 1)


@on_both_databases
def test_deleting_a_message_deletes_the_record_of_its_wrapper(ann):
    wrapper = SECRET.partition(b"\n\n")[0] + b"\n" + wrapped(SECRET)
    delivered(ann, wrapper)
    delivered(ann, message("ham", 77))

    delete_messages(ann, add_message(ann, wrapper, "spam", "test").ids)

    assert [r.header_id for r, _ in own_deliveries(ann, "", 0, 9)] == ["ham77@example.org"]


def test_with_the_record_off_deliveries_are_only_counted(ann, stranger):
    run("settings", "--site", "record_days", "0")
    delivered(ann, message("spam", 500))

    assert run_json("deliveries", "--all") == []
    assert 'verdicts_total{door="spamd",verdict="spam"} 1.0' in stranger.get("/metrics").text


@pytest.mark.parametrize(
    ("arguments", "doomed"),
    [
        (["settings", "--site", "record_days", "0"], "3 delivery records"),
        (["settings", "--all", "record_days", "off"], "2 delivery records"),
        (["--account", "ann@firm.example", "settings", "record_days", "5"], "1 delivery record,"),
        (["settings", "--all", "record_days", "60"], None),
    ],
)
def test_fewer_days_warn_of_the_records_that_will_go(ann, arguments, doomed):
    delivered(ann, SECRET, now() - timedelta(days=9))
    delivered(ann, SECRET)
    delivered(ann, SECRET, is_fallback=True)

    warning = run(*arguments).stderr

    assert f"will delete {doomed}" in warning if doomed else not warning
    assert ("set record_days back to 30" in warning) == bool(doomed)
    assert len(run_json("deliveries", "--all")) == 3


def test_unsetting_the_days_or_setting_retention_warns_too(ann):
    ann.change_settings({"record_days": 90})
    delivered(ann, SECRET, now() - timedelta(days=40))
    add_message(ann, SECRET, None, "spamd")
    age(ann, days=9)
    settings = "--account", ann.name, "settings"

    assert "will delete 1 delivery record" in run(*settings, "--unset", "record_days").stderr
    assert "will delete 1 message" in run(*settings, "retention_days", "5").stderr


def test_the_settings_page_warns_of_the_records_that_will_go(ann, client_for):
    delivered(ann, SECRET, now() - timedelta(days=9))
    delivered(ann, SECRET)

    def preview(days):
        return client_for(ann).get(f"/settings/preview?record_days={days}").text

    assert "delete 2 delivery records" in preview(0) and "delete 1 delivery record" in preview(5)
    assert "delivery record" not in preview(30) + preview(60)


@pytest.mark.parametrize("whose", ["site", "account"])
def test_a_repair_of_the_settings_dooms_no_record(store, ann, whose):
    delivered(ann, SECRET, now() - timedelta(days=90))
    with ann.write() as tx:
        if whose == "site":
            site_values.save(tx, site_values.DEFAULTS, {"record_days": "x"})
        else:
            accounts.change(tx, settings={"record_days": "x"})

    run("repair")
    delete_expired_records(ann)

    assert len(own_deliveries(ann, "", 0, 9)) == 1


@on_both_databases
def test_a_search_of_the_records_takes_phrases_and_leaves_words_out(store, ann):
    delivered(ann, SECRET.replace(b"zzsecret", b"due back"))
    delivered(ann, SECRET.replace(b"zzsecret", b"back due free"))
    delivered(ann, SECRET, is_fallback=True)

    for query in ('"due back"', "due -FREE", '-"back due"'):
        assert [r.subject for r, _ in own_deliveries(ann, query, 0, 9)] == ["due back"]
    assert [each.account for each in all_deliveries(store, "-ann@firm", 0, 9)] == [None]
    assert len(all_deliveries(store, "-free", 0, 9)) == 3  # it tells nothing of subjects
