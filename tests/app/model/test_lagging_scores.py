"""After a single label only the mail near a cut-off is rescored, but all that is shown is exact."""

import csv

import pytest

from spamfilter.app import staleness
from spamfilter.app.doctor import check_verdicts
from spamfilter.app.inbox import lists
from spamfilter.app.learning.labels import label_messages
from spamfilter.app.messages.add import add_mail
from spamfilter.app.nightly import job
from spamfilter.app.scoring.classifier import classify
from spamfilter.app.upkeep import reclassify
from spamfilter.app.upkeep.refresh import refresh
from spamfilter.importers import Mail
from spamfilter.store import history, messages, schema
from tests.support.made_up import labelled_mail, message
from tests.support.steps import learn, reclassify_account, stored_states, train_on

NEAR = 2


@pytest.fixture
def labels_of_each_class():
    return 12


@pytest.fixture
def unlabelled(account, monkeypatch):
    monkeypatch.setattr(reclassify, "NEAR", NEAR)
    monkeypatch.setattr(reclassify, "QUICKLY_RECLASSIFIED", 10)
    raws = [message(label, number) for number in range(100, 110) for label in ("ham", "spam")]
    return add_mail(account, [Mail("test", raw) for raw in raws]).ids


def lagging(account):
    states = stored_states(account)
    exact = {key: classify(account, lists.raw(account, key)).score for key in states}
    return {key for key in states if abs(states[key].score - exact[key]) > 1e-9}


def test_a_label_rescores_the_mail_near_the_cut_offs_and_the_newest(account, unlabelled):
    before = stored_states(account)
    by_score = sorted(unlabelled, key=lambda key: before[key].score)
    ham, spam = ([key for key in by_score if before[key].verdict == v] for v in ("ham", "spam"))
    assert len(ham) == len(spam) == 10

    label_messages(account, ham[:1], "ham")
    done = refresh(account).reclassified

    near = {*ham[-NEAR:], *spam[:NEAR], *unlabelled[-NEAR:]}
    assert done.rescored <= 8 * NEAR
    assert len(near - lagging(account)) >= len(near) - 1  # the order may have changed
    assert len(lagging(account)) > 25
    assert refresh(account).reclassified.rescored == 0
    assert check_verdicts(account).level == "ok"


@pytest.mark.parametrize("label", ["spam", None])
def test_changing_a_label_that_a_retrain_learned_calls_for_another(account, unlabelled, label):
    label_messages(account, unlabelled[:1], "ham")
    label_messages(account, unlabelled[:1], label)
    assert not refresh(account).retrained

    label_messages(account, [1], label)

    assert refresh(account).retrained
    assert not lagging(account)


def test_lists_and_exports_show_exact_scores_meanwhile(account, unlabelled, cli, tmp_path):
    learn(account, message("spam", 200), "ham")
    refresh(account)
    behind = lagging(account)

    assert cli("export", "verdicts", tmp_path / "out.csv").exit_code == 0
    with (tmp_path / "out.csv").open(encoding="utf-8-sig") as file:
        exported = {int(row["id"]): float(row["score"]) for row in csv.DictReader(file)}
    shown = [*lists.page(account, "all").rows, lists.row(account, min(behind))]
    assert behind & {row.id for row in shown}
    for row in shown:
        exact = classify(account, lists.raw(account, row.id))
        assert (row.verdict, row.score) == (exact.verdict, pytest.approx(exact.score, abs=1e-9))
        assert exported[row.id] == pytest.approx(exact.score, abs=1e-4)


@pytest.mark.parametrize("way", ["reclassify", "night", "bulk labels", "a setting"])
def test_everything_is_brought_up_to_date_by(way, store, account, unlabelled):
    learn(account, message("ham", 200), "ham")
    refresh(account)
    assert lagging(account)

    if way == "reclassify":
        reclassify_account(account)
    elif way == "night":
        job.run(store)
    elif way == "bulk labels":
        train_on(account, labelled_mail(2, start=300))
    else:
        account.change_settings({"ham_cutoff": 0.1})
        refresh(account)

    with account.read() as tx:
        assert not staleness.is_stale(tx)
    assert not lagging(account)


def test_everything_is_rescored_whenever_a_class_doubles(account, unlabelled):
    in_full = []
    for size in range(13, 23):
        learn(account, message("ham", 200 + size), "ham")
        if refresh(account).reclassified.rescored == lists.size(account):
            in_full.append(size)
    assert in_full == [20]


def test_the_label_that_first_allows_verdicts_gives_all_mail_one(empty, monkeypatch):
    monkeypatch.setattr(reclassify, "NEAR", 1)
    monkeypatch.setattr(reclassify, "QUICKLY_RECLASSIFIED", 1)
    train_on(empty, list(labelled_mail(5))[1:])
    add_mail(empty, [Mail("test", message("spam", number)) for number in range(100, 110)])
    first, *_ = labelled_mail(5)

    (last_label,) = learn(empty, first.raw, first.label).ids
    assert refresh(empty).reclassified.rescored == 20
    label_messages(empty, [last_label], None)
    refresh(empty)
    assert lists.page(empty, "unsure").total == 11


def newsletter(number, sender):
    words = " ".join(f"club{n}" for n in range(60))
    return f"From: {sender}\nSubject: cash prize\n\nbonus casino offer {words} {number}".encode()


@pytest.fixture
def wronged(account, unlabelled):
    """Copies of one good message, each from another address, that are all called spam."""
    raws = [newsletter(n, f"desk{n}@club.example") for n in range(12)]
    ids = add_mail(account, [Mail("test", raw) for raw in raws]).ids
    add_mail(account, [Mail("later", message("ham", 200 + n)) for n in range(NEAR)])
    with account.write() as tx:  # far from the cut-off
        messages.set_verdicts(
            tx, [("spam", 90.0 + place % 3, key) for place, key in enumerate(ids)]
        )
    return ids


def test_the_copies_of_a_rescued_message_leave_spam_however_many_they_are(account, wronged):
    label_messages(account, wronged[:1], "ham")
    refresh(account)

    assert "spam" not in {stored_states(account)[key].verdict for key in wronged[1:]}
    assert lagging(account)


def test_a_whole_list_is_brought_up_to_date_before_it_is_acted_on(account, wronged):
    label_messages(account, wronged[:1], "ham")

    assert not set(wronged) & set(lists.everything_in(account, "spam"))


def test_the_history_records_the_verdict_that_was_shown(account, wronged):
    label_messages(account, wronged[:1], "ham")
    shown = lists.row(account, wronged[1]).verdict
    label_messages(account, wronged[1:2], "ham")

    with account.read() as tx:
        assert history.first_labels(tx, 1)[0].verdict == shown != "spam"


def test_a_damaged_vector_keeps_no_list_from_showing(account, unlabelled):
    label_messages(account, [1], None)
    with account.write() as tx:
        tx.execute(schema.vectors.update().values(ids=b"\xff"))

    assert len(lists.page(account, "all").rows) == lists.PAGE_SIZE
