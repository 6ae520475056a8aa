import json

import pytest

from spamfilter.app.doctor import check_verdicts
from spamfilter.app.learning import retrain
from spamfilter.app.learning.labels import label_messages, undo_action
from spamfilter.app.learning.stats import account_stats
from spamfilter.app.messages.delete import delete_messages
from spamfilter.app.nightly import job
from spamfilter.app.nightly.report import build_report
from spamfilter.app.scoring import classifier
from spamfilter.app.scoring.explanation import explain
from spamfilter.app.upkeep import nights, reclassify
from spamfilter.app.upkeep.refresh import refresh
from spamfilter.bayes import batch
from spamfilter.errors import BusyError, NotFoundError
from spamfilter.store import messages
from spamfilter.store.nightly import schema
from tests.support.made_up import labelled_mail, message
from tests.support.nights import age, newsletter, store_unlabelled, teach_newsletters
from tests.support.steps import find_faults, learn, reclassify_account, train_on


def night(store):
    [outcome] = job.run(store)
    assert outcome.error is None
    return outcome.figures


def trouble(account, scheduled=True):
    found = nights.alert(account, scheduled=scheduled)
    return found and found.kind


def evidence(account, raw):
    return {row.token: row.evidence for row in explain(account, raw).tokens}


def test_mail_that_was_called_spam_stays_first_until_it_is_rescued(store, account, cli):
    [wronged] = store_unlabelled(account, newsletter(0))
    night(store)
    teach_newsletters(account)
    refresh(account)  # as the web does, long before the night
    assert (night(store).changed, night(store).changed) == (1, 0)

    report = json.loads(cli("report", "--json").stdout)
    [rescue] = report["to_rescue"]["shown"]
    assert (rescue["id"], rescue["old_verdict"], rescue["new_verdict"]) == (wronged, "spam", "ham")
    assert rescue["tokens"]
    assert [entry["state"] for entry in report["nights"]] == ["done"] * 3
    text = cli("report").stdout
    assert text.index("now looks good: 1") < text.index(rescue["subject"]) < text.index("Other")
    assert rescue["subject"] not in cli("nightly").output + cli("nightly", "--json").output

    label_messages(account, [wronged], "ham")
    assert build_report(account).to_rescue == ([], 0)


def test_a_change_names_the_tokens_whose_evidence_moved_most(store, account):
    account.change_settings({"engine": "multinomial"})
    raw = message("ham", 300, "gadget " * 200 + "widget " * 50)
    store_unlabelled(account, raw)
    night(store)
    before = evidence(account, raw)
    learn(account, message("spam", 301, "gadget widget " * 5), "spam")
    night(store)

    [(_, change, tokens)] = build_report(account).changes.shown
    assert (change.old_verdict, change.new_verdict) == ("ham", "spam")
    shifts = {token: now - before[token] for token, now in evidence(account, raw).items()}
    assert [shift for _, shift in tokens] == pytest.approx(sorted(shifts.values())[:-6:-1], 1e-4)
    assert dict(tokens) == pytest.approx({token: shifts[token] for token, _ in tokens}, 1e-4)
    assert tokens[0][0] == "gadget"


def test_a_verdict_that_changed_back_is_no_change(store, account):
    store_unlabelled(account, message("ham", 300))
    for cutoff in (1e-300, 0.2):
        account.change_settings({"ham_cutoff": cutoff})
        assert reclassify_account(account).changed == 1
    assert night(store).changed == 0


@pytest.mark.parametrize("after_a_night", [True, False])
def test_a_bad_bulk_label_is_flagged_and_can_be_undone(store, account, after_a_night):
    train_on(account, labelled_mail(40))
    if after_a_night:
        assert night(store).worse_than is None
    learn(account, message("ham", 200), "ham")
    good = store_unlabelled(account, *(message("ham", number) for number in range(0, 40, 2)))
    bad = label_messages(account, good, "spam")
    refresh(account)
    for _ in range(3):  # the warning lasts as long as the bad labels do
        assert night(store).worse_than

    report = build_report(account)
    assert trouble(account) == "worse"
    assert report.worse.accuracy_before > report.night.figures.accuracy
    assert [action.changed for action in report.worse.actions.shown] == [20, 1]
    assert {row.id for row in report.mistakes.shown} & set(good)
    assert undo_action(account, report.worse.actions.shown[0].id).ham == bad.spam
    refresh(account)
    assert trouble(account) is None
    assert night(store).worse_than is None
    assert build_report(account, report.night.id).worse.actions.shown[0].undone_at


@pytest.mark.parametrize(
    ("before", "after", "worse"),
    [
        ((6000, 60), (6020, 66), False),
        ((6000, 60), (6000, 90), True),
        ((6000, 0), (6010, 3), False),
        ((20, 0), (6000, 90), False),
        ((4, 0), (100, 50), False),
        ((6000, 60), (0, 0), False),
    ],
)
def test_only_a_clear_fall_in_accuracy_counts(before, after, worse):
    assert nights.clearly_worse(nights.Figures(*after), nights.Baseline(*before, "")) is worse


def test_any_failure_of_one_account_spares_the_others(store, account, cli, monkeypatch, caplog):
    other, rebuild = store.add_account("other"), retrain.rebuild
    quoted = "Dear Alice"

    def fail_for_one(each, *more):
        if each.id == account.id:
            raise KeyError(quoted)
        return rebuild(each, *more)

    monkeypatch.setattr(retrain, "rebuild", fail_for_one)
    result = cli("nightly", "--json")
    errors = [json.loads(line)["error"] for line in result.stdout.splitlines()]
    assert (result.exit_code, "KeyError" in errors[0], errors[1]) == (1, True, None)
    assert (trouble(account), trouble(other)) == ("failed", None)
    assert "fail_for_one" in caplog.text
    assert quoted not in caplog.text + result.output + cli("report").output
    assert cli("--account", "other", "nightly").exit_code == 0


def test_one_runs_at_a_time_while_labels_go_on(store, account):
    numbers = iter(range(100, 200))

    def meanwhile(*_):
        with pytest.raises(BusyError, match="Another nightly"):
            job.run(store)
        learn(account, message("spam", next(numbers)), "spam")
        assert (nights.recent(account)[0].state, trouble(account)) == ("running", None)

    assert job.run(store, progress=meanwhile)[0].error is None
    assert account_stats(account).spam == 12 + next(numbers) - 100 > 12
    assert find_faults(account) == []


def test_a_night_that_was_cut_off_has_failed_and_the_next_reports_its_changes(store, account):
    def interrupt(stage, *_):
        if stage == "Reclassifying":
            raise KeyboardInterrupt

    store_unlabelled(account, newsletter(0))
    teach_newsletters(account)
    with pytest.raises(KeyboardInterrupt):
        job.run(store, progress=interrupt)
    assert trouble(account) == "failed"
    assert (night(store).changed, trouble(account)) == (1, None)


def test_a_night_is_missed_after_a_day_and_some_grace(store):
    account = store.account()
    assert trouble(account) is None
    age(account, hours=27)
    assert (trouble(account), trouble(account, scheduled=False)) == ("missed", None)
    night(store)
    age(account, hours=25)
    assert trouble(account) is None
    age(account, hours=2)
    assert trouble(account) == trouble(account, scheduled=False) == "missed"


def test_old_nights_go_with_their_changes_except_mail_to_rescue(store, account, monkeypatch):
    monkeypatch.setattr(nights, "KEPT", 1)
    _, rescued = store_unlabelled(account, newsletter(0), newsletter(20))
    teach_newsletters(account)
    assert night(store).to_rescue == 2
    first = build_report(account).night
    label_messages(account, [rescued], "ham")
    assert night(store).to_rescue == 1
    with account.read() as tx:
        assert len(tx.rows(schema.changes.select())) == 1
    with pytest.raises(NotFoundError):
        build_report(account, first.id)


def test_retention_erases_only_old_unlabelled_mail_and_only_when_set(store, account, cli):
    [old] = store_unlabelled(account, message("ham", 300))
    age(account, days=31)
    store_unlabelled(account, message("ham", 301))
    with account.read() as tx:
        everything = set(messages.ids(tx))
    assert night(store).erased == 0
    assert cli("settings", "retention-days", "30 days").exit_code == 0
    assert night(store).erased == 1
    with account.read() as tx:
        assert set(messages.ids(tx)) == everything - {old}
    assert account.change_settings({"retention_days": "Off"}).retention_days == 0


def test_the_night_retrains_after_retention_has_unlearned_mail(store, account):
    age(account, days=31)
    train_on(account, labelled_mail(6, start=300))
    account.change_settings({"retention_days": 30, "retention_labelled": True})

    figures = night(store)

    assert (figures.erased, figures.labelled, figures.rescored) == (24, 12, 12)
    assert check_verdicts(account).text == "The stored verdicts are up to date."


@pytest.mark.parametrize("url", [""])
def test_a_deleted_message_leaves_no_word_in_a_report_or_file(store, account, home, cli):
    raw = newsletter(0, "xylophonist").replace(b"Subject: ", b"Subject: xylophonist ")
    ids = store_unlabelled(account, raw)
    teach_newsletters(account)
    night(store)
    assert "xylophonist" in cli("report").stdout
    delete_messages(account, ids)
    assert "xylophonist" not in cli("report").stdout
    refresh(account)
    assert not [file for file in home.iterdir() if b"xylophonist" in file.read_bytes()]


@pytest.mark.parametrize("url", [""])
def test_the_next_night_removes_the_traces_that_retention_left(store, account, home, monkeypatch):
    store_unlabelled(account, message("ham", 300, "xylophonist"))
    age(account, days=31)
    account.change_settings({"retention_days": 30})
    with monkeypatch.context() as patch:
        patch.setattr(job, "delete_unused_tokens", lambda _: 1 / 0)
        assert job.run(store)[0].error
    night(store)
    assert not [file for file in home.iterdir() if b"xylophonist" in file.read_bytes()]


def test_reclassify_writes_only_what_changed(account, monkeypatch):
    written, set_scores = [], messages.set_scores

    def noting(tx, rows):
        written.append(len(rows))
        set_scores(tx, rows)

    account.change_settings({"engine": "bernoulli"})
    monkeypatch.setattr(messages, "set_scores", noting)
    monkeypatch.setattr(reclassify, "BATCH", 10)
    monkeypatch.setattr(reclassify, "PAGE", 4)
    monkeypatch.setattr(batch, "PAGE", 3)
    assert [reclassify_account(account).rescored for _ in range(2)] == [24, 24]
    assert written == [10, 10, 4]
    with account.read() as tx:
        stored = [state.score for _, state in sorted(messages.states(tx, range(1, 25)).items())]
    alone = [classifier.classify(account, mail.raw).score for mail in labelled_mail(12)]
    assert stored == pytest.approx(alone, abs=1e-12)
