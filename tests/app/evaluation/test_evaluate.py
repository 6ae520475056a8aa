import random

import pytest

from spamfilter import SpamFilter
from spamfilter.app.accounts.settings import Settings
from spamfilter.app.evaluation import examples, metrics, trials
from spamfilter.importers import Mail
from spamfilter.terms import Engine
from tests.support.command_line import run, run_json
from tests.support.made_up import labelled_mail, message, write_corpus


@pytest.fixture(autouse=True)
def few_resamples(monkeypatch):
    monkeypatch.setattr(metrics, "RESAMPLES", 10)


@pytest.fixture
def corpus(tmp_path):
    return write_corpus(tmp_path / "corpus", each=40)


def test_online_scores_are_those_of_a_real_store(monkeypatch):
    monkeypatch.setattr(trials, "RETRAIN_EVERY", 15)
    mails = [*labelled_mail(20), Mail("repeat", message("ham", 3), "ham")]
    random.Random(1).shuffle(mails)

    trial = trials.online(examples.of_corpus(mails, stemming=False), Settings())

    with SpamFilter.open() as spam_filter:
        for done, mail in enumerate(mails):
            if done % 15 == 0:
                spam_filter.retrain()
            for engine in Engine:
                result = spam_filter.classify(mail.raw, engine=engine)
                assert result.score == pytest.approx(trial.scores[engine][done], abs=1e-6)
                assert result.verdict == trial.verdicts[engine][done]
            spam_filter.learn(mail.raw, mail.label)


@pytest.mark.parametrize(
    ("options", "method", "scored"),
    [
        ([], "online", 80),
        (["--method", "holdout"], "holdout", 20),
        (["--folds", "4"], "kfold", 80),
    ],
)
def test_each_method_measures_every_engine_and_makes_no_store(
    corpus, home, options, method, scored
):
    results = run_json("evaluate", corpus, *options)

    assert [(r["engine"], r["method"]) for r in results] == [(name, method) for name in Engine]
    for result in results:
        assert sum(sum(row.values()) for row in result["confusion"].values()) == scored
        low, high = result["intervals"]["spam_caught"]
        assert low <= result["spam_caught"] <= high
        assert result["one_minus_roca_percent"] < 10
    assert not home.exists()


@pytest.mark.parametrize("method", ["online", "holdout", "kfold"])
def test_random_labels_are_not_predicted_even_when_each_message_comes_twice(tmp_path, method):
    rng = random.Random(2)
    rows = [f"{rng.choice(['spam', 'ham'])},word{n} other{n} shared\n" for n in range(200)]
    copies = 1 if method == "online" else 2  # online, a second copy is fairly known
    (tmp_path / "noise.csv").write_text("label,text\n" + "".join(rows * copies))

    results = run_json("evaluate", tmp_path / "noise.csv", "--method", method)

    assert min(result["one_minus_roca_percent"] for result in results) > 25


def test_own_mail_is_measured_with_own_settings_and_the_store_is_untouched(corpus, home):
    run("train", corpus)
    run("settings", "spam_cutoff", "0.75")
    before = (home / "spamfilter.db").read_bytes()

    for arguments in ([], [corpus]):
        output = run("evaluate", *arguments).stdout
        assert "Scored 80 messages" in output
        assert "spam from 0.75" in output
    assert (home / "spamfilter.db").read_bytes() == before


def test_too_little_mail_and_clashing_options_name_the_remedy(corpus):
    assert "Label more mail" in run("evaluate", status=1).stderr
    assert "at least 50 spam" in run("evaluate", corpus, "--folds", "50", status=1).stderr
    assert "goes with" in run("evaluate", "--method", "online", "--folds", "3", status=2).stderr


def test_the_report_has_the_curves_and_shows_the_worst_mistake_as_text(corpus, tmp_path):
    wrong = b"Subject: <script>prize</script>\n" + message("spam", 27, "again")
    (corpus / "ham" / "wrong.eml").write_bytes(wrong)

    run("evaluate", corpus, "--folds", "3", "--report", tmp_path / "report.html")

    page = (tmp_path / "report.html").read_text()
    assert page.count('src="data:image/svg+xml') == 3
    assert "&lt;script&gt;prize" in page
    assert "<script" not in page


def test_many_folders_of_one_class_each_are_not_taken_for_arrival_order(monkeypatch):
    monkeypatch.setattr(examples, "MIN_RUN_IF_SORTED", 10)
    labels = (["ham"] * 10 + ["spam"] * 10) * 6
    mails = [Mail("", f"\nword{n}".encode(), label) for n, label in enumerate(labels)]

    ordered = examples.of_corpus(mails, stemming=False).mail

    assert {example.label for example in ordered[:4]} == {"ham", "spam"}
