"""A copy of the model in memory never gives another answer than the store."""

import random
from contextlib import suppress

import numpy as np
import pytest

from spamfilter.app.accounts.accounts import Store
from spamfilter.app.damage.repair import repair
from spamfilter.app.inbox import lists
from spamfilter.app.learning.labels import Action, SourcedLabel, apply_labels, label_messages
from spamfilter.app.messages.add import add_message
from spamfilter.app.messages.delete import delete_messages
from spamfilter.app.model.vectors import by_key, vectors_for_scoring, vectors_for_storing
from spamfilter.app.preparation import token_counts
from spamfilter.app.scoring.classifier import classify
from spamfilter.app.scoring.ordinary import ordinary_counts
from spamfilter.app.upkeep.refresh import refresh
from spamfilter.store.model import cache, vocabulary
from spamfilter.store.model.key_table import KeyTable
from spamfilter.terms import ActionKind
from spamfilter.tokens import Tokenizer
from tests.support.made_up import labelled_mail, message
from tests.support.steps import find_faults, scores, train_on


@pytest.fixture
def looked_up(monkeypatch):
    """The accounts whose mail was looked up in the store, while every process copies at once."""
    accounts, look_up = [], vocabulary.look_up

    def noting(tx, keys):
        if keys is not ordinary_counts(False).keys:
            accounts.append(tx.account_id)
        return look_up(tx, keys)

    monkeypatch.setattr(cache, "MIN_LOOK_UPS", 0)
    monkeypatch.setattr(cache, "MAX_MISSES", 0)
    monkeypatch.setattr(cache, "TOKENS_PER_LOOK_UP", 10**6)
    monkeypatch.setattr(vocabulary, "look_up", noting)
    return accounts


def roll_back_a_label(account, raw, message_id, label):
    with suppress(InterruptedError), account.write() as tx:
        vectors_for_storing(tx, [token_counts(raw, Tokenizer())])
        apply_labels(tx, Action(ActionKind.LABEL), {message_id: SourcedLabel(label, "person")})
        raise InterruptedError


def test_two_processes_with_copies_score_as_the_store_does(database_url, looked_up, monkeypatch):
    rng = random.Random(1)
    with Store.open(database_url) as one, Store.open(database_url) as other:
        accounts = one.account(), other.account()
        train_on(accounts[0], labelled_mail(6))
        for turn in range(30):
            account, label = rng.choice(accounts), rng.choice(("spam", "ham"))
            raw = message(label, 100 + turn, f"zz{rng.randrange(5)} yy{turn}")
            stored = rng.choice(lists.everything_in(account, "all"))
            match turn % 6:
                case 0 | 1:
                    add_message(account, raw, label, "test")
                case 2:
                    label_messages(account, [stored], label)
                case 3:
                    roll_back_a_label(account, raw, stored, label)
                case 4:
                    delete_messages(account, [max(lists.everything_in(account, "all"))])
                    refresh(account)
                case 5:
                    refresh(account, force_retrain=True)
            from_copies = [classify(each, raw) for each in accounts]
            assert not looked_up
            with monkeypatch.context() as patch, Store.open(database_url) as third:
                patch.setattr(cache, "MIN_LOOK_UPS", 10**9)
                assert from_copies == [classify(third.account(), raw)] * 2
            assert looked_up.pop()
        assert find_faults(accounts[0]) == []


def test_a_process_copies_a_model_only_once_it_is_busy_and_follows_its_own_labels(
    looked_up, monkeypatch
):
    with Store.open() as store:
        train_on(store.account(), labelled_mail(6))
    monkeypatch.setattr(cache, "MIN_LOOK_UPS", 500)
    with Store.open() as store:
        for number in range(30):
            add_message(store.account(), message("ham", 100 + number), "ham", "test")
    assert 2 < len(looked_up) < 20


def test_the_least_recently_used_copy_makes_room(looked_up, monkeypatch):
    with Store.open() as store:
        ann, bob = store.add_account("ann"), store.add_account("bob")
        for account in (ann, bob):
            train_on(account, labelled_mail(6))
        with ann.read() as tx:
            monkeypatch.setattr(cache, "MAX_TOKENS", vocabulary.size(tx) + 10)
        classify(ann, b"\ncash")
        classify(bob, b"\ncash")
        monkeypatch.setattr(cache, "MIN_LOOK_UPS", 10**9)
        for account in (ann, bob):
            classify(account, b"\ncash")
    assert looked_up == [ann.id]


def test_a_thread_with_an_older_snapshot_reads_the_store_and_spares_the_copy(
    looked_up, monkeypatch
):
    tokens = token_counts(b"\nzebra", Tokenizer())
    with Store.open() as store:
        train_on(account := store.account(), labelled_mail(6))
        classify(account, b"\ncash")
        monkeypatch.setattr(cache, "MAX_MISSES", 1)
        monkeypatch.setattr(cache, "MIN_LOOK_UPS", 10**9)
        with account.read() as older:
            vocabulary.size(older)
            add_message(account, b"\nzebra", "ham", "test")
            assert not vectors_for_scoring(older, by_key([tokens])).ids.any()
        with account.read() as newer:
            assert vectors_for_scoring(newer, by_key([tokens])).ids.all()
    assert looked_up == [account.id]


def test_the_ids_of_ordinary_tokens_are_kept_and_follow_every_write(database_url, monkeypatch):
    keys, look_up, asked = ordinary_counts(False).keys, vocabulary.look_up, []
    monkeypatch.setattr(cache, "MIN_LOOK_UPS", 10**9)
    monkeypatch.setattr(vocabulary, "look_up", lambda tx, k: asked.append(k) or look_up(tx, k))

    def was_kept(account):
        asked.clear()
        with account.read() as tx:
            assert cache.look_up_fixed(tx, keys).tolist() == look_up(tx, keys).tolist()
        return not asked

    with Store.open(database_url) as one, Store.open(database_url) as other:
        (first, *_) = add_message(account := one.account(), b"\nhello", "ham", "test").ids
        was_kept(account)
        add_message(account, b"\nyour parcel", "ham", "test")
        assert was_kept(account)
        roll_back_a_label(account, b"\nyour invoice", first, "spam")
        assert not was_kept(account)
        add_message(other.account(), b"\nyour password", "ham", "test")
        assert not was_kept(account)
        assert was_kept(account)


def test_a_repair_works_with_a_copy(database_url, looked_up):
    with Store.open(database_url) as store:
        train_on(account := store.account(), labelled_mail(6))
        before = scores(account)
        repair(store)
        assert (scores(account), find_faults(account)) == (pytest.approx(before), [])
    assert not looked_up


@pytest.mark.parametrize("step", [1, 1 << 40, 0x9E3779B97F4A7C1])
def test_the_key_table_finds_what_a_dict_does(step):
    keys = np.arange(-1000, 1000) * step
    np.random.default_rng(0).shuffle(keys)
    table = KeyTable(500)
    table.add(keys[:499], np.arange(1, 500))
    table = table.with_room(1001)
    table.add(keys[499:1000], np.arange(500, 1001))

    assert table.look_up(keys).tolist() == [*range(1, 1001), *[0] * 1000]
