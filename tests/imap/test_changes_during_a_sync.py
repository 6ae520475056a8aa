import pytest

from spamfilter.app.learning.labels import undo_action
from spamfilter.app.messages.add import add_mail
from spamfilter.app.messages.delete import delete_messages
from spamfilter.imap.moves import by_filter
from spamfilter.imap.sync import download, storing
from spamfilter.imap.sync.download import SyncSummary
from spamfilter.imap.sync.run import sync
from spamfilter.importers import Mail
from tests.support.imap.steps import HAM, SPAM, add, give_label, label_of, message_id, raw, state


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(download, "BATCH_SIZE", 2)


def delete(account, *names):
    assert delete_messages(account, [message_id(account, name) for name in names]) == len(names)


def test_a_first_sync_that_is_undone_midway_can_be_undone_for_the_rest(
    store, account, person, before
):
    mailbox = add(store, person)
    before(
        download.Downloader,
        "_fetch",
        lambda: undo_action(account, mailbox.record().first_action),
        2,
    )
    assert sync(mailbox).stored == 12
    assert [label_of(account, name) for name in SPAM] == ["spam"] * 4 + [None] * 2
    undo_action(account, mailbox.record().first_action)
    assert {label_of(account, name) for name in HAM + SPAM} == {None}


def test_mail_that_is_deleted_or_unlabelled_just_before_its_move_stays(
    account, person, moving, before
):
    give_label(account, "ham0", "spam")
    action = give_label(account, "ham1", "spam")
    contents = person.contents()
    before(by_filter, "begin", lambda: (delete(account, "ham0"), undo_action(account, action.id)))
    assert sync(moving) == sync(moving) == SyncSummary()
    assert person.contents() == contents


@pytest.mark.parametrize(("batch", "deleted"), [(1, ["odd1"]), (2, ["spam4", "spam5"])])
def test_a_first_sync_goes_on_after_a_delete_and_undoes_as_one(
    store, account, person, before, batch, deleted
):
    add_mail(account, [Mail("-", raw("odd1"))])
    mailbox = add(store, person)
    before(storing, "add_mail", lambda: delete(account, *deleted), batch)
    assert sync(mailbox) == SyncSummary(stored=12, spam=6, ham=6)
    assert sync(mailbox) == SyncSummary()
    assert not any(state(account, name) for name in deleted)
    undo_action(account, mailbox.record().first_action)
    assert {label_of(account, name) for name in HAM + SPAM if name not in deleted} == {None}


def test_a_later_sync_goes_on_after_a_delete_of_all_that_it_labelled(
    account, person, mailbox, before
):
    person.receive("Junk", raw("spam7"), raw("spam8"), raw("spam9"), days_ago=9)
    before(storing, "add_mail", lambda: delete(account, "spam7", "spam8"), 2)
    assert sync(mailbox) == SyncSummary(stored=3, spam=3)
    assert (state(account, "spam7"), label_of(account, "spam9")) == (None, "spam")
