import copy

import numpy as np
import pytest
from sklearn.naive_bayes import BernoulliNB, ComplementNB, MultinomialNB

from spamfilter.bayes.counts import HAM, SPAM, Totals, Vector
from spamfilter.bayes.model import TextModel
from spamfilter.bayes.replay import interleave, replay
from tests.support.vectors import scores_of

ENGINES = ["adaptive", "multinomial", "bernoulli", "complement"]
TOKENS = 120
SEEDS = range(8)


def random_mail(seed, messages=40):
    """Counts in which the classes differ, and the last ten tokens are never learned."""
    random = np.random.default_rng(seed)
    labels = random.permutation(np.arange(messages) % 3 == 0).astype(int)
    rates = random.gamma(0.4, 0.6, (2, TOKENS))
    rows = random.poisson(rates[labels])
    rows[:, -10:] = 0
    return rows, labels


def vectors(rows):
    return [Vector(np.flatnonzero(row), row[row > 0]) for row in rows]


def trained(rows, labels):
    return replay(zip(vectors(rows), labels, strict=True), TOKENS, 0.05)[0]


def probes(seed):
    rows = np.random.default_rng(seed + 100).poisson(0.5, (15, TOKENS))
    rows[[0, 7, 14]] = 0
    return rows


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("alpha", [1.0, 0.01])
@pytest.mark.parametrize(
    ("engine", "referee"),
    [("multinomial", MultinomialNB), ("bernoulli", BernoulliNB), ("complement", ComplementNB)],
)
def test_textbook_engines_equal_scikit_learn(engine, referee, alpha, seed):
    rows, labels = random_mail(seed)
    learned = rows.any(axis=0)
    fitted = referee(alpha=alpha).fit(rows[:, learned], labels)
    joint = fitted.predict_joint_log_proba(probes(seed)[:, learned])

    scores = scores_of(trained(rows, labels), vectors(probes(seed)), engine, alpha)

    np.testing.assert_allclose(scores.log_odds, joint[:, SPAM] - joint[:, HAM], rtol=0, atol=1e-9)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("engine", ENGINES)
def test_prior_plus_evidence_is_the_score(engine, seed):
    scores = scores_of(trained(*random_mail(seed)), vectors(probes(seed)), engine)

    evidence = [scores.token_evidence(place).sum() for place in range(len(scores.log_odds))]

    sums = scores.terms["prior"].amounts + evidence
    np.testing.assert_allclose(sums, scores.log_odds, rtol=0, atol=1e-9)


@pytest.mark.parametrize("seed", SEEDS)
def test_unlearning_in_any_order_is_exact(seed):
    model = trained(*random_mail(seed))
    before = copy.deepcopy(model)
    random = np.random.default_rng(seed)
    extra = [(vector, int(random.integers(2))) for vector in vectors(probes(seed))]
    steps = [model.learn(vector, label, 0.05)[0] for vector, label in extra]
    assert not np.array_equal(model.correction, before.correction)

    for place in random.permutation(len(extra)):
        vector, label = extra[place]
        model.count(vector, label, -1)
        model.shift(vector, -steps[place])

    assert np.array_equal(model.counts, before.counts)
    assert np.array_equal(model.correction, before.correction)
    for engine in ENGINES:
        now, then = (scores_of(m, vectors(probes(seed)), engine) for m in (model, before))
        assert np.array_equal(now.log_odds, then.log_odds)


@pytest.mark.parametrize("seed", SEEDS)
def test_running_totals_equal_a_recount(seed):
    rows, labels = random_mail(seed)
    model = trained(rows, labels)
    recount = Totals.of(model.counts, np.bincount(labels))

    assert model.totals.tokens == recount.tokens == rows.any(axis=0).sum()
    assert np.array_equal(model.totals.sums, recount.sums)
    width = recount.document_frequency_histogram.shape[1]
    assert np.array_equal(
        model.totals.document_frequency_histogram[:, :width], recount.document_frequency_histogram
    )
    assert not model.totals.document_frequency_histogram[:, width:].any()


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("labels", [[], [SPAM], [HAM, HAM]])
def test_scores_are_finite_with_an_empty_class(engine, labels):
    model = TextModel.empty(TOKENS)
    for vector, label in zip(vectors(probes(0))[1:], labels, strict=False):
        model.learn(vector, label, 0.05)

    assert np.isfinite(scores_of(model, vectors(probes(1)), engine).log_odds).all()


def test_interleave_keeps_each_class_in_order_and_in_proportion():
    assert "".join(interleave("abcdef", "XY")) == "abXcdeYf"
    assert interleave([], "XY") == ["X", "Y"]
