import math

import numpy as np
import pytest

from spamfilter.app.model.storage import pack_totals
from spamfilter.bayes.calibration import MIN_SLOPE, Calibration, calibrate
from spamfilter.bayes.core import sigmoid
from spamfilter.bayes.counts import HAM, SPAM, Vector
from spamfilter.bayes.model import TextModel
from spamfilter.bayes.replay import replay
from tests.support.vectors import scores_of

ALPHA = 0.05
TOKENS = 300


def vector(*ids):
    return Vector(np.array(ids, int), np.ones(len(ids), int))


def score(model, message):
    return scores_of(model, [message]).log_odds[0]


def overlapping_mail(count, seed=0):
    """Ham, spam, ham...: ham draws on tokens 0 to 179 and spam on 20 to 199."""
    random = np.random.default_rng(seed)
    labels = [number % 2 for number in range(count)]
    return [(vector(*random.choice(180, 25, replace=False) + 20 * n), n) for n in labels]


def test_the_score_follows_the_documented_formula():
    model = TextModel.empty(3)
    for message, label in [(vector(0, 1), SPAM), (vector(0), SPAM), (vector(1), HAM)]:
        model.count(message, label)
    model.correction[:, 0] = 0.5, -2.0, 9.0  # the last token is unknown
    model.calibration = Calibration(0.8, 0.3)
    ratios = np.log([(2.05 / 3.1) / (0.05 / 1.1), (1.05 / 3.1) / (1.05 / 1.1)])
    weights = 0.1 + abs(ratios)
    mass = weights.sum() + 1 + 25 + 100 * 1 / (1 + 150)
    raw = 7.3 * weights @ ratios / mass + weights @ [0.5, -2.0] / math.sqrt(mass)
    confidence = 1 - 0.65 * (1 / 5) / (1 + (1 / 400) ** 2)

    assert score(model, vector(0, 1, 2)) == pytest.approx(confidence * (0.8 * raw + 0.3))


@pytest.mark.parametrize("label", [HAM, SPAM])
def test_a_step_starts_from_the_score_that_is_shown(label):
    model, message = replay(overlapping_mail(40), TOKENS, ALPHA)[0], vector(3, 50, 190, 250)
    shown = score(model, message)

    assert model.learn(message, label, ALPHA)[1] == pytest.approx(shown)
    assert (score(model, message) > shown) == (label == SPAM)


def test_a_batch_teaches_exactly_what_its_messages_do_one_by_one():
    mail = [*overlapping_mail(40), (vector(), SPAM), (vector(250), HAM), (vector(250), SPAM)]
    singly, together = TextModel.empty(TOKENS), TextModel.empty(TOKENS)
    for model in (singly, together):
        model.count(vector(3, 50, 250, 260), SPAM, left_out=True)

    scores = [singly.learn(*example, ALPHA)[1] for example in mail]

    assert [score for _, score in together.learn_all(mail, ALPHA)] == scores
    assert np.array_equal(together.correction, singly.correction)
    assert np.array_equal(together.counts, singly.counts)
    assert pack_totals(together.totals) == pack_totals(singly.totals)


def test_a_replay_learns_a_bounded_number_of_tokens_at_once(monkeypatch):
    mail, sizes, learn_all = overlapping_mail(10), [], TextModel.learn_all
    _, scores = replay(mail, TOKENS, ALPHA)

    def noting(model, page, alpha):
        sizes.append(len(page))
        return learn_all(model, page, alpha)

    monkeypatch.setattr("spamfilter.bayes.replay.TOKENS_AT_ONCE", 100)
    monkeypatch.setattr(TextModel, "learn_all", noting)

    assert replay(mail, TOKENS, ALPHA)[1] == scores
    assert sizes == [4, 4, 2]


def test_unknown_tokens_draw_the_score_toward_nought():
    model = replay(overlapping_mail(40), TOKENS, ALPHA)[0]
    spammy = range(180, 200)

    assert 0 < score(model, vector(*spammy, *range(200, 300))) < 0.6 * score(model, vector(*spammy))


@pytest.mark.parametrize(
    ("ham", "spam", "low", "high"),
    [(0, 0, 1, 1), (10, 10, 1, 1), (210, 10, 1, 1), (10, 210, 0.4, 0.5), (4000, 80000, 0.99, 1)],
)
def test_doubt_lasts_only_while_good_mail_is_scarce_and_outnumbered(ham, spam, low, high):
    model = TextModel.empty(1)
    model.totals.messages[:] = ham, spam

    assert low <= model.engine("adaptive", ALPHA).confidence <= high


def test_calibration_finds_how_overconfident_scores_are():
    random = np.random.default_rng(0)
    scores = random.normal(0, 5, 50_000)
    fit = calibrate(scores, (random.random(len(scores)) < sigmoid(0.5 * scores - 1)).astype(int))

    assert (fit.slope, fit.intercept) == pytest.approx((0.5, -1), abs=0.15)


def test_calibration_never_turns_scores_round():
    scores = np.linspace(-5, 5, 2000)

    assert calibrate(scores, (scores < 0).astype(int)).slope == MIN_SLOPE


def test_a_few_labels_are_not_calibrated():
    assert replay(overlapping_mail(20), TOKENS, ALPHA)[0].calibration == Calibration()
