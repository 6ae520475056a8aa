import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import naive_bayes
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

from spamfilter import SpamFilter
from spamfilter.estimators import BernoulliNB, ComplementNB, MailTokenizer, MultinomialNB
from tests.made_up import labelled_mail, message

each_engine = pytest.mark.parametrize("kind", [MultinomialNB, BernoulliNB, ComplementNB])
RAWS, LABELS = zip(*((mail.raw, mail.label) for mail in labelled_mail(15)), strict=True)


@each_engine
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
