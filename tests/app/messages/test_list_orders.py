"""Each quick way to a part of a list gives what sorting all the mail would."""

import random

import pytest

from spamfilter.app.inbox import lists
from spamfilter.app.learning.labels import label_messages, undo_action
from spamfilter.app.messages.add import add_mail
from spamfilter.app.messages.delete import delete_messages
from spamfilter.app.upkeep.refresh import refresh
from spamfilter.importers import Mail
from spamfilter.store import lists as stored_lists
from spamfilter.store import messages, search
from tests.support.made_up import labelled_mail, message
from tests.support.steps import stored_states, train_on


@pytest.fixture
def mixed(store, account):
    """With equal scores in every list, beside another account's mail."""
    rng = random.Random(1)
    train_on(store.add_account("other"), labelled_mail(3))
    ids = add_mail(account, [Mail("t", message("ham", n, "zebras")) for n in range(100, 160)]).ids
    label_messages(account, ids[:5], "spam")
    refresh(account, force_retrain=True)
    with account.write() as tx:
        verdicts = [(rng.choice(["ham", "unsure", "spam"]), rng.randint(-3, 3), key) for key in ids]
        messages.set_verdicts(tx, verdicts)
    return account


def test_a_page_is_the_same_from_either_end(mixed, monkeypatch):
    monkeypatch.setattr(lists, "PAGE_SIZE", 4)
    rows = lists.rows(mixed, list(stored_states(mixed)))
    newest = sorted(rows, key=lambda row: (row.date, row.id), reverse=True)
    orders = {
        "all": newest,
        "labelled": [row for row in newest if row.label],
        "ham": newest,
        "unsure": sorted(rows, key=lambda row: (abs(row.score), -row.id)),
        "spam": sorted(rows, key=lambda row: (bool(row.label), row.score, row.id)),
    }
    for name in lists.LISTS:
        whole = lists.everything_in(mixed, name)
        if name in orders:
            is_wider = name in ("all", "labelled")
            assert whole == [
                r.id for r in orders[name] if is_wider or (r.label or r.verdict) == name
            ]
        pages = [lists.page(mixed, name, at=at) for at in range(0, len(whole), 4)]
        assert [row.id for page in pages for row in page.rows] == whole
        assert {page.total for page in pages} <= {len(whole)}


@pytest.mark.parametrize("cost", [0, 1, 1000])
def test_a_search_finds_the_same_whether_it_sorts_or_walks(mixed, monkeypatch, cost):
    monkeypatch.setattr(search, "WALKED_PER_SORT", cost)
    for name in lists.LISTS:
        wanted = [
            key for key in lists.everything_in(mixed, name) if b"zebras" in lists.raw(mixed, key)
        ]
        assert lists.everything_in(mixed, name, "zebras") == wanted
        assert lists.everything_in(mixed, name, "zeb") == wanted
    assert lists.everything_in(mixed, "all", "zeb")


@pytest.mark.parametrize("next_letters", [1, 50])
def test_a_common_word_is_looked_for_at_the_top_of_the_list(store, monkeypatch, next_letters):
    for name, value in {"SAMPLE": 10, "MATCHES_PER_LOOK_UP": 1}.items():
        monkeypatch.setattr(search, name, value)
    monkeypatch.setattr(search, "MAX_NEXT_LETTERS", next_letters)
    monkeypatch.setattr(lists, "PAGE_SIZE", 8)
    words = ["zebra"] * 6 + ["zebras", "zebra7", "zebraä", "zebr", "zebrb"]
    account = store.add_account("ann")
    ids = add_mail(
        account, [Mail("t", b"\n%d %b" % (n, words[n % 11].encode())) for n in range(99)]
    ).ids
    wanted = [key for n, key in enumerate(ids) if words[n % 11].startswith("zebra")][::-1]

    first, last = (lists.page(account, "all", "zebra", at) for at in (0, 80))

    assert lists.everything_in(account, "all", "zebra") == wanted
    assert [row.id for row in first.rows + last.rows] == wanted[:8] + wanted[80:]
    assert (first.total, last.total) == (16 if store.database.file else 81, 81)


def test_the_start_of_a_word_is_found_in_any_script(store):
    ends = {"caf": "0zþ", "при": "0жя", "λόγ": "0ξω", "किता": "बॠ", "𐐨𐐩𐐪": "𐐫𐑏"}
    words = [word for s in ends for word in (s[:-1], s, *(s + end + end for end in ends[s]))]
    mail = [Mail("t", f"Subject: {word}\n\n{n}".encode()) for n, word in enumerate(words)]
    account = store.add_account("ann")
    add_mail(store.add_account("bob"), mail)
    stored = dict(zip(add_mail(account, mail).ids, words, strict=True))
    for start in ends:
        wanted = {key for key, word in stored.items() if word.startswith(start)}
        assert set(lists.everything_in(account, "all", start)) == wanted


def test_only_an_accounts_own_many_matches_end_the_count(store, monkeypatch):
    monkeypatch.setattr(lists, "PAGE_SIZE", 2)
    monkeypatch.setattr(lists, "MAX_COUNTED", 10)
    for name, number, total in (("ann", 20, 4), ("bob", 10, 10)):
        account = store.add_account(name)
        ids = add_mail(account, [Mail("t", b"\nzebras %d" % n) for n in range(number)]).ids

        page = lists.page(account, "all", "zebra")

        assert [row.id for row in page.rows] == ids[:-3:-1]
        assert (page.total, page.has_uncounted) == (total, total < number)


def test_the_sizes_follow_every_change(mixed):
    ids = list(stored_states(mixed))
    action = label_messages(mixed, ids[50:80], "spam")
    for change in (
        lambda: label_messages(mixed, ids[:3], None),
        lambda: undo_action(mixed, action.id),
        lambda: delete_messages(mixed, ids[::7]),
        lambda: refresh(mixed),
    ):
        change()
        with mixed.read() as tx:
            counted = {name: len(stored_lists.ids(tx, name, None)) for name in lists.LISTS}
        assert lists.page(mixed, "all").counts == counted
