import pytest

from spamfilter.app.learning.labels import undo_action
from spamfilter.app.messages.delete import delete_messages
from spamfilter.app.nightly import job
from spamfilter.errors import SpamFilterError
from spamfilter.imap.sync.download import SyncSummary
from spamfilter.imap.sync.run import sync
from tests.support.imap.steps import give_label, label_of, message_id, raw, state


def test_it_is_read_only_until_moving_is_turned_on_and_then_leaves_the_past(
    account, person, mailbox
):
    person.receive("INBOX", raw("spam7"))
    give_label(account, "ham0", "spam")
    before = person.contents()
    assert sync(mailbox) == SyncSummary(stored=1)
    give_label(account, "ham1", "spam")
    mailbox.set_moving(True)
    assert sync(mailbox) == SyncSummary()
    assert person.contents() == before


@pytest.mark.parametrize("kind", ["full", "no-move", "no-uidplus"])
def test_only_new_spam_moves_and_mail_flagged_as_deleted_survives(account, person, moving):
    person.flag_deleted("ham0", "INBOX")
    person.flag_deleted("spam0", "Junk")
    person.receive("INBOX", raw("spam7"), raw("ham7"), raw("odd1"))
    person.receive("INBOX", raw("spam8"), flags=["\\Flagged"])
    person.receive("INBOX", raw("spam9"), flags=["\\Deleted"])
    person.receive("INBOX", raw("spam10"), flags=["$NotJunk"])
    person.receive("INBOX", raw("spam11"), days_ago=30)  # dragged in from another folder
    person.receive("Archive", raw("spam12"))
    give_label(account, "spam1", "ham")
    before = person.contents()
    assert sync(moving) == SyncSummary(stored=7, moved={"junk": 2, "inbox": 1})
    assert sync(moving) == SyncSummary()
    moved = {"spam7": ["Junk"], "spam8": ["Junk \\Flagged"], "spam1": ["INBOX"]}
    assert person.contents() == before | moved
    assert state(account, "odd1").verdict == "unsure"
    assert {state(account, f"spam{n}")[:3] for n in (7, 10, 11, 12)} == {(None, None, "spam")}


@pytest.mark.parametrize("kind", ["bare"])
def test_with_neither_move_nor_uidplus_it_stays_read_only_and_says_why(person, mailbox):
    with pytest.raises(SpamFilterError, match="neither MOVE nor UIDPLUS"):
        mailbox.set_moving(True)
    mailbox.change(moving=True)  # as if the server had lost them since
    person.receive("INBOX", raw("spam7"))
    before = person.contents()
    assert sync(mailbox) == SyncSummary(stored=1)
    assert person.contents() == before


@pytest.mark.parametrize("kind", ["full", "no-move"])
def test_a_label_moves_mail_and_undo_moves_it_back(account, person, moving):
    person.receive("INBOX", raw("spam7"), raw("ham7"))
    person.move("ham1", "INBOX", "Archive")
    sync(moving)
    before = person.contents()
    labels = {"spam7": "ham", "ham7": "spam", "ham0": "spam", "ham1": "spam", "ham2": "ham"}
    actions = [give_label(account, name, label) for name, label in labels.items()]
    assert sync(moving) == SyncSummary(moved={"junk": 2, "inbox": 1})
    assert person.contents() == before | {"spam7": ["INBOX"], "ham7": ["Junk"], "ham0": ["Junk"]}
    for action in actions:
        undo_action(account, action.id)
    assert sync(moving) == SyncSummary(moved={"junk": 1, "inbox": 2})
    assert person.contents() == before
    assert [label_of(account, name) for name in labels] == [None, None, "ham", "ham", "ham"]


def test_a_rescued_message_is_never_moved_back(account, person, moving):
    person.receive("INBOX", raw("spam7"), raw("spam8"), raw("spam9"))
    before = person.contents()
    sync(moving)
    person.move("spam7", "Junk", "INBOX")
    person.move("spam8", "Junk", "INBOX")
    give_label(account, "spam9", "ham")
    assert sync(moving) == SyncSummary(ham=2, moved={"inbox": 1})
    give_label(account, "spam7", None)
    give_label(account, "spam9", None)
    delete_messages(account, [message_id(account, "spam8")])
    person.renumber()
    assert sync(moving) == SyncSummary()
    assert person.contents() == before


def test_a_verdict_that_changes_at_night_moves_nothing(account, person, moving):
    person.receive("INBOX", raw("ham7"))
    sync(moving)
    before = person.contents()
    moving.set_moving(False)
    for number in range(6):
        give_label(account, f"ham{number}", "spam")
        give_label(account, f"spam{number}", "ham")
    moving.set_moving(True)
    job.run(moving.store)
    assert state(account, "ham7").verdict == "spam"
    assert sync(moving) == SyncSummary()
    assert person.contents() == before


def test_emptying_junk_teaches_nothing_when_a_copy_was_also_archived(account, person, moving):
    person.copy("ham0", "INBOX", "Archive")
    give_label(account, "ham0", "spam")
    assert sync(moving) == SyncSummary(moved={"junk": 1})
    person.empty("Junk")
    assert sync(moving) == SyncSummary()
    assert person.contents()["ham0"] == ["Archive", "Trash"]


@pytest.mark.parametrize("kind", ["small"])
def test_a_copy_refused_for_quota_loses_nothing_and_is_tried_again(person, moving):
    person.receive("INBOX", raw("spam7"))
    before = person.contents()
    for _ in range(2):
        with pytest.raises(SpamFilterError, match="Quota exceeded"):
            sync(moving)
    assert person.contents() == before
    person.flag_deleted("spam0", "Junk")
    person.client.expunge()
    del before["spam0"]
    assert sync(moving) == SyncSummary(moved={"junk": 1})
    assert person.contents() == before | {"spam7": ["Junk"]}
