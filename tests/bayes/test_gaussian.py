import numpy as np
import pytest
from sklearn.naive_bayes import GaussianNB

from spamfilter.bayes.core import posterior
from spamfilter.bayes.gaussian import Gaussian, Moments


def random_table(seed, rows=90):
    random = np.random.default_rng(seed)
    classes = np.arange(rows) % 3
    centres = random.normal([30, 1e6, 0], [5, 100, 0.1], (3, 3))
    return random.normal(centres[classes], [5, 100, 0.1]), classes


@pytest.mark.parametrize("seed", range(5))
def test_gaussian_equals_scikit_learn(seed):
    rows, classes = random_table(seed)
    referee = GaussianNB().fit(rows, classes)

    joint = Gaussian(Moments.of(rows, classes, 3)).joint(rows)

    np.testing.assert_allclose(joint, referee.predict_joint_log_proba(rows), rtol=0, atol=1e-9)
    np.testing.assert_allclose(posterior(joint), referee.predict_proba(rows), rtol=0, atol=1e-9)


@pytest.mark.parametrize("seed", range(5))
def test_moments_add_and_subtract(seed):
    rows, classes = random_table(seed)
    whole = Moments.of(rows, classes, 3)
    head, tail = Moments.of(rows[:2], classes[:2], 3), Moments.of(rows[2:], classes[2:], 3)

    for result, expected in [(head + tail, whole), (whole - head, tail)]:
        assert np.array_equal(result.sizes, expected.sizes)
        np.testing.assert_allclose(result.means, expected.means, rtol=1e-9)
        np.testing.assert_allclose(result.variances, expected.variances, rtol=1e-9)
