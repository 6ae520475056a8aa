from spamfilter.imap.sync.download import SyncSummary
from spamfilter.imap.sync.run import sync
from tests.support.imap.steps import label_of, raw, state


def delivered(name, hop):
    return f"Received: by mx.example.net id {hop}\n".encode() + raw(name)


def test_into_junk_is_spam_and_out_of_it_is_ham(account, person, mailbox):
    person.move("ham0", "INBOX", "Junk")
    person.move("ham1", "INBOX", "Archive")
    person.move("spam0", "Junk", "INBOX")
    person.move("spam1", "Junk", "Archive")
    before = person.contents()
    assert sync(mailbox) == SyncSummary(spam=1, ham=2)
    assert [state(account, name)[:2] for name in ("ham0", "ham1", "spam0", "spam1")] == [
        ("spam", "person"),
        ("ham", "folder"),
        ("ham", "person"),
        ("ham", "person"),
    ]
    person.move("ham1", "Archive", "Junk")
    assert sync(mailbox) == SyncSummary(spam=1)
    assert person.contents() == before | {"ham1": ["Junk"]}


def test_emptying_junk_teaches_nothing_but_a_rescue_from_the_trash_does(account, person, moving):
    person.receive("INBOX", raw("spam7"))
    sync(moving)
    person.empty("Junk")
    person.move("ham0", "INBOX", "Trash")
    before = person.contents()
    assert sync(moving) == SyncSummary()
    assert [label_of(account, name) for name in ("spam0", "spam7", "ham0")] == ["spam", None, "ham"]
    person.move("spam7", "Trash", "INBOX")
    assert sync(moving) == SyncSummary(ham=1)
    assert person.contents() == before | {"spam7": ["INBOX"]}


def test_a_second_delivery_is_no_rescue_when_junk_is_emptied(account, person, mailbox):
    person.receive("Junk", delivered("spam7", 1))
    sync(mailbox)
    person.receive("INBOX", delivered("spam7", 2))
    sync(mailbox)
    person.empty("Junk")
    assert sync(mailbox) == SyncSummary()
    assert label_of(account, "spam7") is None


def test_the_providers_verdict_teaches_nothing_until_it_is_overruled(account, person, moving):
    person.receive("Junk", raw("ham7"), raw("spam7"))
    assert sync(moving) == SyncSummary(stored=2)
    assert state(account, "ham7")[:3] == (None, None, "ham")
    person.move("ham7", "Junk", "INBOX")
    assert sync(moving) == SyncSummary(ham=1)


def test_a_client_may_move_by_copying_and_flagging(account, person, mailbox):
    person.copy("ham0", "INBOX", "Junk")
    assert sync(mailbox) == SyncSummary()
    person.flag_deleted("ham0", "INBOX")
    assert sync(mailbox) == SyncSummary(spam=1)
    assert person.contents()["ham0"] == ["INBOX \\Deleted", "Junk"]


def test_a_client_may_move_by_uploading_again(account, person, mailbox):
    person.receive("INBOX", b"X-TUID: abc\n" + raw("spam0"))
    person.move("spam0", "Junk", "Trash")
    assert sync(mailbox) == SyncSummary(ham=1)


def test_a_uidvalidity_change_doubles_nothing_and_hides_no_move(account, person, moving):
    person.receive("INBOX", raw("spam7"))
    sync(moving)
    person.move("spam0", "Junk", "INBOX")
    person.move("ham0", "INBOX", "Junk")
    person.receive("INBOX", raw("spam8"), raw("ham8"))
    person.receive("Junk", raw("spam9"))
    before = person.contents()
    person.renumber()
    assert sync(moving) == SyncSummary(stored=3, spam=1, ham=1, moved={"junk": 1})
    assert [label_of(account, name) for name in ("spam7", "spam8", "spam9", "ham8")] == [None] * 4
    assert person.contents() == before | {"spam8": ["Junk"]}


def test_renaming_junk_teaches_nothing(person, mailbox):
    person.client.rename_folder("Junk", "Old things")
    assert sync(mailbox) == SyncSummary()
    assert "no Junk folder" in mailbox.record().read_only_reason
    person.client.rename_folder("Old things", "Spam")
    assert sync(mailbox) == SyncSummary()
    assert mailbox.record().read_only_reason is None
