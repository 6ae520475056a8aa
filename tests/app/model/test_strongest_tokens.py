import pytest

from spamfilter.app.learning import weights
from spamfilter.app.messages.delete import delete_messages
from spamfilter.app.upkeep.refresh import refresh
from spamfilter.store.model import generations, strong_tokens
from tests.support.made_up import message
from tests.support.steps import learn


def from_the_whole_model(account, words_only):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(strong_tokens, "of", lambda *_: None)
        return weights.top_tokens(account, words_only=words_only)


@pytest.mark.parametrize("words_only", [True, False])
def test_soon_after_a_retrain_they_are_found_without_reading_the_model(
    account, words_only, monkeypatch
):
    learn(account, message("spam", 100), "spam")
    right = from_the_whole_model(account, words_only)
    monkeypatch.setattr(generations, "all_blocks", None)

    assert weights.top_tokens(account, words_only=words_only) == right
    assert right.spam and right.ham


def test_many_new_labels_bring_new_tokens_to_the_top(account):
    for number in range(100, 140):
        learn(account, b"\nnewcomer %d" % number, "spam")

    assert "newcomer" in [
        weight.token for weight in weights.top_tokens(account, words_only=True).spam
    ]


def test_another_engine_ranks_them_anew(account):
    learn(account, message("spam", 100, "repeated " * 5000), "spam")
    account.change_settings({"engine": "multinomial"})

    assert weights.top_tokens(account, words_only=True).spam[0].token == "repeated"


def test_the_key_of_a_deleted_word_does_not_stay(empty):
    (key,) = learn(empty, b"\nzzsecret", "spam").ids
    learn(empty, b"\nlunch", "ham")
    refresh(empty, force_retrain=True)

    def noted():
        with empty.read() as tx:
            return strong_tokens.of(tx, generations.live(tx).id)

    assert noted()
    delete_messages(empty, [key])
    refresh(empty)
    assert noted() is None
