import pytest

from spamfilter.app.learning import weights
from spamfilter.app.messages.delete import delete_messages
from spamfilter.app.upkeep.refresh import refresh
from spamfilter.store.model import generations
from tests.support.made_up import message
from tests.support.steps import learn


def words(account):
    return [weight.token for weight in weights.top_tokens(account, words_only=True).spam]


def from_the_whole_model(account, words_only):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(weights, "_rankings", {})
        return weights.top_tokens(account, words_only=words_only)


@pytest.mark.parametrize("words_only", [True, False])
def test_after_a_label_they_are_found_without_reading_the_model_again(
    account, words_only, monkeypatch
):
    words(account)
    learn(account, message("spam", 100), "spam")
    right = from_the_whole_model(account, words_only)
    monkeypatch.setattr(generations, "all_blocks", None)

    assert weights.top_tokens(account, words_only=words_only) == right
    assert right.spam and right.ham


def test_many_new_labels_bring_new_tokens_to_the_top(account):
    assert "newcomer" not in words(account)
    for number in range(100, 140):
        learn(account, b"\nnewcomer %d" % number, "spam")

    assert "newcomer" in words(account)


def test_another_engine_ranks_them_anew(account):
    words(account)
    learn(account, message("spam", 100, "repeated " * 5000), "spam")
    account.change_settings({"engine": "multinomial"})

    assert words(account)[0] == "repeated"


def test_a_retrain_ranks_them_anew(account):
    account.change_settings({"engine": "multinomial"})
    words(account)
    learn(account, message("spam", 100, "repeated " * 5000), "spam")
    refresh(account, force_retrain=True)

    assert words(account)[0] == "repeated"


def test_a_deleted_word_is_not_shown(account):
    (key,) = learn(account, message("spam", 100, "zzsecret " * 5000), "spam").ids
    account.change_settings({"engine": "multinomial"})
    assert "zzsecret" in words(account)

    delete_messages(account, [key])

    assert "zzsecret" not in words(account)
