"""The other tests rely on where the made-up mail's scores lie."""

import pytest
from scipy.special import logit

from spamfilter import SpamFilter
from spamfilter.app.accounts.accounts import Store
from spamfilter.app.accounts.settings import Settings
from tests.support.made_up import (
    LEANING_WORDS,
    blatant,
    borderline_mail,
    labelled_mail,
    message,
)
from tests.support.steps import train_on

HAM_CUTOFF, SPAM_CUTOFF = logit([Settings().ham_cutoff, Settings().spam_cutoff])


def results(raws, each=30):
    with Store.open() as store:
        train_on(store.account(), labelled_mail(each))
        return [SpamFilter(store, store.account()).classify(raw) for raw in raws]


def test_the_classes_share_many_telling_words():
    spam, ham = (
        {word for n in range(30) for word in message(label, n).decode().split()}
        for label in ("spam", "ham")
    )
    for words in LEANING_WORDS.values():
        assert len(spam & ham & set(words)) > len(words) / 2


@pytest.mark.parametrize("label", ["spam", "ham"])
def test_ordinary_mail_is_right_with_scores_that_spread_out(label):
    found = results(message(label, number) for number in range(100, 160))
    sizes = [abs(result.score) for result in found]

    assert {result.verdict for result in found} == {label}
    assert max(sizes) > 1.25 * min(sizes)


def test_blatant_mail_is_far_from_the_cutoffs_after_few_labels():
    found = results([blatant(label, n) for label in ("spam", "ham") for n in range(5)], each=6)

    assert min(result.score for result in found[:5]) > SPAM_CUTOFF + 3
    assert max(result.score for result in found[5:]) < HAM_CUTOFF - 3


@pytest.mark.parametrize("each", [12, 30])
def test_borderline_mail_lands_close_on_both_sides_of_both_cutoffs(each):
    found = results(borderline_mail(), each)

    def verdicts(low, high):
        return {result.verdict for result in found if low < result.score < high}

    assert verdicts(HAM_CUTOFF - 1, HAM_CUTOFF + 1) == {"ham", "unsure"}
    assert verdicts(SPAM_CUTOFF - 1, SPAM_CUTOFF + 1) == {"unsure", "spam"}


def test_borderline_mail_follows_its_seed():
    assert borderline_mail(20) == borderline_mail(20)
    assert len({*borderline_mail(20), *borderline_mail(20, seed=1)}) == 40
