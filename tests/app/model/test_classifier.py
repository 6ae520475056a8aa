import math

import pytest
from sklearn.feature_extraction import DictVectorizer
from sklearn.naive_bayes import BernoulliNB, ComplementNB, MultinomialNB

from spamfilter.app import parallel, preparation
from spamfilter.app.messages.add import add_mail
from spamfilter.app.preparation import TokenCounts
from spamfilter.app.scoring import classifier
from spamfilter.app.scoring.explanation import explain
from spamfilter.errors import DamageError
from spamfilter.importers import Mail
from spamfilter.mail import parse
from spamfilter.store import messages
from spamfilter.store.model import cache
from spamfilter.terms import Engine
from spamfilter.tokens import Tokenizer
from tests.support.made_up import labelled_mail, message
from tests.support.steps import find_faults, learn, reclassify_account, retrain_account, train_on


def test_stored_counts_score_as_scikit_learn_does(account):
    mails, probe = labelled_mail(), message("spam", 900, "lunch lunch unheard")
    vectorizer = DictVectorizer()
    rows = vectorizer.fit_transform(Tokenizer().tokenize(parse(mail.raw)).counts for mail in mails)
    row = vectorizer.transform(Tokenizer().tokenize(parse(probe)).counts)
    referees = {"multinomial": MultinomialNB, "bernoulli": BernoulliNB, "complement": ComplementNB}

    for engine, referee in referees.items():
        ham, spam = referee().fit(rows, [m.label for m in mails]).predict_joint_log_proba(row)[0]
        assert classifier.classify(account, probe, engine).score == pytest.approx(
            spam - ham, abs=1e-9
        )


def test_an_explanation_adds_up_and_lists_unlearned_tokens(account):
    for engine in Engine:
        why = explain(account, message("spam", 900, "unheard unheard"), engine)
        assert why.prior + sum(token.evidence for token in why.tokens) == pytest.approx(why.score)
        assert ("unheard", "body", 2, 0.0) in [token[:4] for token in why.tokens]


def test_a_damaged_model_gives_no_score(account):
    loaded = classifier.LoadedMessage(account, message("spam", 900))
    loaded.model.correction[:] = math.nan

    with pytest.raises(DamageError, match="spamfilter repair"):
        loaded.classify()


def test_too_few_labels_give_unsure_and_say_what_is_missing(empty):
    train_on(empty, labelled_mail()[27:])

    for engine in Engine:
        result = classifier.classify(empty, message("spam", 900), engine)
        assert (result.verdict, math.isfinite(result.score)) == ("unsure", True)
        assert "2 more ham" in result.note


def test_a_message_with_no_known_tokens_is_unsure_however_lopsided_the_training(empty):
    train_on(empty, labelled_mail(200)[195:])

    for engine in Engine:
        for raw in (b"", b"\nunheard"):
            assert classifier.classify(empty, raw, engine).verdict == "unsure"


@pytest.mark.parametrize("engine", Engine)
def test_reclassify_gives_the_scores_that_classify_does(empty, engine):
    raws = [message(label, n, f"only{n}") for n in range(100, 104) for label in ("spam", "ham")]
    ids = add_mail(empty, [Mail("m", raw) for raw in raws]).ids
    add_mail(empty, labelled_mail())
    retrain_account(empty)
    empty.change_settings({"engine": engine})

    first, second = reclassify_account(empty), reclassify_account(empty)

    assert (first.rescored, first.changed, second.rescored, second.changed) == (68, 8, 68, 0)
    with empty.read() as tx:
        stored = messages.states(tx, ids)
    for message_id, raw in zip(ids, raws, strict=True):
        result = classifier.classify(empty, raw)
        assert stored[message_id][2:4] == (result.verdict, pytest.approx(result.score, abs=1e-9))


def test_awkward_text_is_stored_safely(empty):
    raw = (
        b"From: \x00\xff <a\x00@example.org>\nSubject: =?utf-16?B?//4A2A==?= \x00 \xed\xa0\x80\n\n"
        b'nul\x00byte "quoted\\" %s ? ' + b"x" * 50_000 + b" again" * 20_000
    )
    learn(empty, raw, "spam")

    why = explain(empty, raw, "multinomial")
    assert all(token.spam_messages == 1 for token in why.tokens)
    assert find_faults(empty) == []
    with empty.read() as tx:
        assert messages.raw(tx, messages.ids(tx)[0]) == raw


@pytest.mark.parametrize("engine", Engine)
@pytest.mark.parametrize("look_ups_before_a_copy", [0, 10**6])
def test_a_long_run_scores_as_single_messages_do(
    account, monkeypatch, engine, look_ups_before_a_copy
):
    monkeypatch.setattr(cache, "MIN_LOOK_UPS", look_ups_before_a_copy)
    monkeypatch.setattr(parallel, "BATCH_MESSAGES", 7)
    mails = [*labelled_mail(15, start=100), Mail("no tokens", b"\n"), Mail("unknown", b"\nzzz")]

    results = [result for _, result in classifier.classify_all(account, mails, engine)]

    assert results == [classifier.classify(account, mail.raw, engine) for mail in mails]


def test_the_key_of_a_token_never_changes():
    assert list(memoryview(TokenCounts.of({"café": 1}).keys).cast("Q")) == [5513492080776525439]


def test_tokens_made_to_share_a_key_leave_the_counts_exact(empty, monkeypatch):
    monkeypatch.setattr(preparation, "xxh3_64_intdigest", len)

    learn(empty, b"\none two six seven", "spam")
    learn(empty, b"\nten two", "ham")

    assert find_faults(empty) == []
