import numpy as np
import pytest

from spamfilter.app.accounts.settings import Settings
from spamfilter.app.scoring.score import DISCOUNT, LIFT, Inputs, score
from spamfilter.bayes import padding
from spamfilter.bayes.batch import Batch
from spamfilter.bayes.counts import HAM, SPAM, Layout, Vector
from spamfilter.bayes.model import TextModel
from spamfilter.bayes.runs import max_subarrays
from tests.support.vectors import scores_of

GOOD, BAD, BAD_HEADER, NEUTRAL, UNKNOWN = (list(range(at, at + 200)) for at in range(0, 1000, 200))


def vector(own=(), other_body=(), header=(), structure=()):
    ids = np.array([*own, *other_body, *header, *structure], int)
    return Vector(ids, np.ones_like(ids), Layout(len(own), len(other_body), len(header)))


def model_of(ham, spam):
    model = TextModel.empty(1000)
    model.count_all([vector(GOOD + NEUTRAL)] * ham, HAM)
    model.count_all([vector(BAD + BAD_HEADER + NEUTRAL)] * spam, SPAM)
    return model


def amounts(name, ham, spam, vectors):
    return scores_of(model_of(ham, spam), vectors).terms[name].amounts


def test_the_largest_subarrays_are_those_that_a_plain_search_finds():
    random = np.random.default_rng(0)
    runs = [random.integers(-9, 8, random.integers(9)) for _ in range(300)]

    starts, ends = max_subarrays(np.concatenate(runs), np.array(list(map(len, runs))))

    for run, start, end in zip(runs, starts, ends, strict=True):
        sums = [run[one:other].sum() for other in range(len(run) + 1) for one in range(other + 1)]
        assert run[start:end].sum() == max(sums)


@pytest.mark.parametrize("before", [0, 100, 200])
def test_padding_is_discounted_wherever_it_stands(before):
    padded = vector(GOOD[:before] + BAD[:30] + GOOD[before:], header=BAD_HEADER[:5])
    model = model_of(100, 100)

    scores = scores_of(model, [padded])

    whole = scores.token_evidence(0).sum()
    assert whole < 0
    assert scores.log_odds == pytest.approx([padding.MAX_PADDED_SCORE])
    assert scores.log_odds == pytest.approx(whole + scores.terms[DISCOUNT].amounts)


def test_a_notice_whose_header_looks_like_spam_is_not_taken_for_padded_spam():
    notice, model = vector(BAD[:30] + GOOD, header=BAD_HEADER[:5]), model_of(100, 100)
    scorer, held_by = model.scorer("adaptive", 0.05), np.isin(notice.ids, BAD[:28]).astype(int)

    scores = score(Inputs.without_store(Settings(), scorer, Batch.of([notice]), held_by))

    assert scores.terms[DISCOUNT].amounts == 0
    assert scores.verdicts()[0][0] == "unsure"


def test_nothing_is_discounted_in_quoted_text_with_few_labels_or_by_a_textbook_engine():
    padded = vector(BAD[:30] + GOOD, header=BAD_HEADER[:5])
    quoting = vector(GOOD, other_body=BAD[:30], header=NEUTRAL[:5])
    stored_without_layout = Vector(padded.ids, padded.counts)

    assert (
        not scores_of(model_of(100, 100), [quoting, stored_without_layout])
        .terms[DISCOUNT]
        .amounts.any()
    )
    assert not amounts(DISCOUNT, 100, 99, [padded]).any()
    assert DISCOUNT not in scores_of(model_of(100, 100), [padded], "bernoulli").terms


def test_a_message_scores_the_same_in_any_batch():
    random, model = np.random.default_rng(0), model_of(300, 100)
    sizes = random.integers(0, 60, (40, 4)) * random.integers(0, 2, (40, 4))
    mail = [vector(*(random.choice(1000, size) for size in row)) for row in sizes]

    alone = [scores_of(model, [message]).log_odds[0] for message in mail]

    assert scores_of(model, mail).log_odds.tolist() == alone


def test_the_lift_is_for_few_spam_labels_and_spares_good_mail():
    text, with_header = vector(BAD[:5]), vector(BAD[:5], structure=NEUTRAL[:12])

    lifts = amounts(LIFT, 700, 20, [text, with_header, vector(GOOD)])

    assert lifts == pytest.approx(np.array([1, 2 / 3, 0]) * 6.5 * (1 - 130 / 700) / 1.04)
    assert amounts(LIFT, 20, 20, [text]) == amounts(LIFT, 20, 700, [text]) == 0
    assert amounts(LIFT, 60, 20, [text]) == 0
    assert amounts(LIFT, 30_000, 3000, [text]) < 0.01
