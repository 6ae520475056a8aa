import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import naive_bayes
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

from spamfilter import SpamFilter
from spamfilter.estimators import (
    AdaptiveNB,
    BernoulliNB,
    ComplementNB,
    MailTokenizer,
    MultinomialNB,
)
from spamfilter.mail import identity_of, parse
from tests.support.made_up import labelled_mail, message, write_corpus

each_engine = pytest.mark.parametrize("kind", [MultinomialNB, BernoulliNB, ComplementNB])
RAWS, LABELS = zip(*((mail.raw, mail.label) for mail in labelled_mail(15)), strict=True)


@pytest.mark.parametrize("kind", [AdaptiveNB, MultinomialNB, BernoulliNB, ComplementNB])
def test_it_passes_the_checks_of_scikit_learn(kind):
    check_estimator(kind(), on_skip=None)


@each_engine
def test_sparse_rows_in_two_parts_give_the_probabilities_of_scikit_learn(kind):
    rng = np.random.default_rng(1)
    rows, classes = sparse.csr_array(rng.poisson(0.6, (90, 25))), rng.integers(3, size=90)

    ours = kind(alpha=0.5).partial_fit(rows[:40], classes[:40], classes=[0, 1, 2])
    ours.partial_fit(rows[40:], classes[40:])

    referee = getattr(naive_bayes, kind.__name__)(alpha=0.5).fit(rows, classes)
    assert ours.predict_log_proba(rows) == pytest.approx(referee.predict_log_proba(rows), abs=1e-9)


def test_a_class_that_was_not_announced_is_refused():
    with pytest.raises(ValueError, match="not among the classes"):
        MultinomialNB().partial_fit([[1], [2]], [0, 7], classes=[0, 1])


@each_engine
def test_a_pipeline_gives_the_score_of_the_filter(kind):
    raw = message("spam", 500, "rarity")
    with SpamFilter.open() as spam_filter:
        for known, label in zip(RAWS, LABELS, strict=True):
            spam_filter.learn(known, label)
        score = spam_filter.classify(raw, engine=kind.__name__[:-2].lower()).score

    ham, spam = make_pipeline(MailTokenizer(), kind()).fit(RAWS, LABELS).predict_log_proba([raw])[0]

    assert spam - ham == pytest.approx(score, abs=1e-9)


def test_the_adaptive_pipeline_gives_the_scores_of_a_retrained_store():
    mail = labelled_mail(70)[:-15]  # past the warm-up, so that it is calibrated
    probes = [message("spam", 500, "rare rare words"), message("ham", 501), "nothing known", ""]
    with SpamFilter.open() as spam_filter:
        for known in mail:
            spam_filter.learn(known.raw, known.label)
        spam_filter.retrain()
        scores = [spam_filter.classify(probe).score for probe in probes]
    mail.sort(key=lambda known: (parse(known.raw).arrived, identity_of(known.raw)))
    raws, labels = [known.raw for known in mail], [known.label for known in mail]

    exact = make_pipeline(MailTokenizer(count_unknown=True), AdaptiveNB()).fit(raws, labels)
    plain = make_pipeline(MailTokenizer(), AdaptiveNB()).fit(raws, labels)

    assert exact.decision_function(probes) == pytest.approx(scores, abs=1e-9)
    assert plain.decision_function(probes)[0] > scores[0] + 0.01


def test_the_adaptive_engine_leaves_out_doubtful_labels_unless_told_not_to():
    mail = labelled_mail(30)
    rows = MailTokenizer().fit_transform([*(known.raw for known in mail), message("spam", 500)])
    labels = [*(known.label for known in mail), "ham"]

    fitted, clean = AdaptiveNB().fit(rows, labels), AdaptiveNB().fit(rows[:60], labels[:60])

    assert np.flatnonzero(fitted.doubtful_).tolist() == [60]
    assert fitted.decision_function(rows) == pytest.approx(clean.decision_function(rows), abs=1e-9)
    assert not AdaptiveNB(leave_out_doubtful=False).fit(rows, labels).doubtful_.any()


def test_rows_sorted_by_class_give_the_same_adaptive_model_as_mixed_ones():
    rows, labels = MailTokenizer().fit_transform(RAWS), np.array(LABELS)
    mixed = np.arange(30).reshape(2, 15).T.ravel()

    by_class, in_turn = AdaptiveNB().fit(rows, labels), AdaptiveNB().fit(rows[mixed], labels[mixed])

    assert by_class.decision_function(rows).tolist() == in_turn.decision_function(rows).tolist()
    assert by_class.score(rows, labels) == 1


def test_the_search_in_the_manual_runs_as_printed(tmp_path, monkeypatch, capsys):
    page = Path(__file__).parents[1] / "docs" / "reference.md"
    (code,) = re.findall(r"```python\n([^`]*GridSearchCV[^`]*)```", page.read_text())
    write_corpus(tmp_path / "corpus", 9)
    monkeypatch.chdir(tmp_path)

    exec(code, {})

    assert "adaptivenb__alpha" in capsys.readouterr().out


def test_only_tokens_of_no_training_message_count_as_unknown():
    tokeniser = MailTokenizer(fields="body", min_df=2, count_unknown=True)

    assert tokeniser.fit_transform(["cash now", "cash later"]).toarray().tolist() == [[0, 1]] * 2
    assert tokeniser.transform(["cash now new new words"]).toarray().tolist() == [[2, 1]]
    assert list(tokeniser.get_feature_names_out()) == ["(unknown tokens)", "cash"]


def test_the_options_of_the_tokeniser_can_be_searched():
    grid = {"mailtokenizer__fields": [["to"], ["subject", "body"]], "mailtokenizer__min_df": [1, 3]}
    search = GridSearchCV(make_pipeline(MailTokenizer(), MultinomialNB()), grid, cv=3)

    search.fit(pd.Series(RAWS), LABELS)

    assert search.best_params_["mailtokenizer__fields"] == ["subject", "body"]
    assert search.best_score_ == 1


def test_the_tokeniser_names_its_columns_and_drops_rare_tokens():
    tokeniser = MailTokenizer(fields="body", min_df=2)

    counts = tokeniser.fit_transform(["cash cash now", "cash later"])

    assert list(tokeniser.get_feature_names_out()) == ["cash"]
    assert counts.toarray().tolist() == [[2], [1]]
    with pytest.raises(ValueError, match="list of messages"):
        tokeniser.transform("cash")
