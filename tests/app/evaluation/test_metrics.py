import numpy as np
import pytest

from spamfilter.app.evaluation.metrics import VERDICTS, Outcomes


def test_each_figure_of_an_example_worked_by_hand():
    probabilities = np.array([0.05, 0.05, 0.55, 0.97, 0.45, 0.99])
    verdicts = ["ham", "ham", "unsure", "spam", "unsure", "spam"]
    outcomes = Outcomes(
        np.array([0, 0, 0, 0, 1, 1]),
        np.array([VERDICTS.index(verdict) for verdict in verdicts]),
        np.log(probabilities / (1 - probabilities)),
    )

    assert outcomes.figures() == pytest.approx(
        {
            "ham_lost": 1 / 4,
            "spam_caught": 1 / 2,
            "unsure": 2 / 6,
            "one_minus_roca_percent": 100 * 2 / 8,
            "precision": 1 / 3,
            "recall": 1 / 2,
            "calibration_error": (2 * 0.05 + 0.55 + 0.55 + 2 * 0.48) / 6,
        }
    )
