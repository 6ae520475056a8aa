import numpy as np
import pytest

from spamfilter.bayes.agreement import Contribution
from spamfilter.bayes.site import Weighing, build

TOKENS = 400
RATES = np.random.default_rng(0).beta(0.3, 3, (TOKENS, 2))


def account(seed, rates=RATES, sizes=(40, 40)):
    seen_in = np.random.default_rng(seed).binomial(sizes, rates)
    keys = np.flatnonzero(seen_in.any(axis=1))
    return Contribution(keys, seen_in[keys], np.array(sizes))


def view(model, reader):
    shown = ~(model.hidden_from == reader).any(axis=1)
    return model.keys[shown].tolist(), model.seen_in[shown].tolist(), model.weighings[reader]


@pytest.mark.parametrize("seed", range(5))
def test_tokens_that_only_one_other_account_holds_change_nothing_for_a_reader(seed):
    parts = {number: account(10 * seed + number, RATES / 8) for number in (1, 2, 3, 4)}
    holders = np.bincount(np.concatenate([parts[n].keys for n in (2, 3, 4)]), minlength=TOKENS)
    without = {1: parts[1]}
    for number in (2, 3, 4):
        keys, seen_in, sizes = parts[number]
        without[number] = Contribution(keys[holders[keys] > 1], seen_in[holders[keys] > 1], sizes)

    assert (holders[parts[1].keys] == 1).any()
    assert view(build(parts), 1) == view(build(without), 1)


@pytest.mark.parametrize("sizes", [(400, 400), (0, 800), (800, 0)])
def test_labels_that_ignore_the_mail_are_left_out_however_many(sizes):
    honest = {number: account(number) for number in (1, 2, 3)}
    careless = account(4, RATES.mean(axis=1, keepdims=True).repeat(2, axis=1), sizes)
    before, after = build(honest), build(honest | {4: careless})
    assert (after.seen_in[after.keys.searchsorted(before.keys)] == before.seen_in).all()


def test_a_token_that_no_spam_holds_never_points_to_spam():
    lopsided = Weighing(log_size_ratio=6.0, scale=1.0)
    assert (lopsided.evidence(np.array([[2, 0], [2, 1]])) > 0).tolist() == [False, True]
