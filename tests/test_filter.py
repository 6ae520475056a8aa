import pytest

import spamfilter
from spamfilter import SpamFilter, SpamFilterError
from tests.support.command_line import run_json
from tests.support.made_up import labelled_mail, message


@pytest.fixture
def spam_filter(tmp_path):
    with SpamFilter.open(f"sqlite:///{tmp_path}/mail.db") as opened:
        for mail in labelled_mail():
            opened.learn(mail.raw, mail.label)
        opened.retrain()
        yield opened


def test_learn_classify_and_forget(spam_filter):
    raw = message("spam", 500)
    before = spam_filter.classify(raw)

    spam_filter.learn(raw, "ham")
    after = spam_filter.classify(raw)
    spam_filter.forget(raw)

    assert before.verdict == "spam"
    assert after.score < before.score
    assert spam_filter.classify(raw) == before


def test_a_str_is_plain_text_even_if_it_looks_like_a_header(spam_filter):
    why = spam_filter.explain("Subject: cash prize")

    assert {t.token for t in why.tokens if t.field == "body"} == {"subject", "cash", "prize"}


def test_wrong_arguments_name_the_remedy(spam_filter):
    with pytest.raises(SpamFilterError, match="ham, spam"):
        spam_filter.learn("hello", "junk")
    with pytest.raises(SpamFilterError, match="Use one of: adaptive"):
        spam_filter.classify("hello", engine="magic")
    with pytest.raises(TypeError, match="bytes or str"):
        spam_filter.classify(None)


def test_a_store_given_by_url_leaves_the_data_folder_alone(spam_filter, home):
    assert not home.exists()


@pytest.mark.parametrize("empty", [b"", b"\r\n", " "])
def test_an_empty_message_is_not_learned(empty):
    with SpamFilter.open() as spam_filter, pytest.raises(spamfilter.SpamFilterError, match="empty"):
        spam_filter.learn(empty, "spam")
    assert run_json("stats")[0]["messages"] == 0


def test_the_types_that_it_returns_are_exported():
    with SpamFilter.open() as spam_filter:
        result, why = spam_filter.classify("hello"), spam_filter.explain("hello")
    assert (type(result), type(why)) == (spamfilter.Result, spamfilter.Explanation)
    assert type(why.tokens[0]) is spamfilter.TokenEvidence
    assert (type(result.verdict), type(why.engine)) == (str, str)
