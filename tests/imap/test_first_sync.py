from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest

from spamfilter.app.accounts.accounts import Store
from spamfilter.app.learning import retrain
from spamfilter.app.learning.labels import undo_action
from spamfilter.app.learning.stats import account_stats
from spamfilter.app.messages.add import add_mail
from spamfilter.app.messages.delete import delete_messages
from spamfilter.app.scoring import classifier
from spamfilter.errors import SpamFilterError
from spamfilter.imap import survey
from spamfilter.imap.connection import session
from spamfilter.imap.moves.preview import preview_moves
from spamfilter.imap.places import Choices
from spamfilter.imap.sync import download
from spamfilter.imap.sync.download import SyncSummary
from spamfilter.imap.sync.run import sync
from spamfilter.importers import Mail
from spamfilter.store import messages
from tests.support.imap.steps import (
    HAM,
    SPAM,
    add,
    fill,
    give_label,
    label_of,
    message_id,
    raw,
    state,
)
from tests.support.steps import train_on

STAMP = b"X-Spam-Checker-Version: spamfilter 0.1.0\nX-Spam-Flag: YES\n"


def totals(account):
    stats = account_stats(account)
    return stats.messages, stats.spam, stats.ham


def plan(mailbox):
    return {folder.name: folder[1:4] for folder in mailbox.status().plan}


def test_it_shows_its_plan_then_learns_and_changes_nothing(store, account, person):
    person.receive("Archive", raw("ham7"))
    person.receive("Trash", raw("spam7"))
    person.receive("INBOX", raw("spam8"), flags=["\\Deleted"])
    person.receive("Junk", STAMP + raw("spam9"))
    before = person.contents()
    mailbox = add(store, person)
    assert plan(mailbox) == {
        "INBOX": ("inbox", 6, 6),
        "Junk": ("junk", 7, 7),
        "Archive": ("archive", 1, 1),
    }
    assert mailbox.status().plan[-1].size == len(raw("ham7").replace(b"\n", b"\r\n"))
    assert totals(account) == (0, 0, 0)
    mailbox.set_moving(True)

    assert sync(mailbox) == SyncSummary(stored=14, spam=6, ham=7)
    assert state(account, "spam0")[:2] == ("spam", "folder")
    assert state(account, "spam9")[:3] == (None, None, "spam")
    assert not retrain.is_due(account)
    assert sync(mailbox) == SyncSummary()
    assert person.contents() == before


def test_spam_that_lay_in_the_inbox_is_left_out(store, account, person, client):
    person.receive("INBOX", raw("spam99"), *(raw(f"ham{number}") for number in range(10, 40)))
    person.receive("Junk", *(raw(f"spam{number}") for number in range(10, 24)))

    assert sync(add(store, person)).left_out == 1
    assert state(account, "spam99")[:2] == ("ham", "folder")
    assert "leaves out 1 doubtful label" in client.get("/mailboxes").text


def test_only_the_newest_are_taken_but_older_mail_moved_to_junk_is_spam(person, monkeypatch):
    monkeypatch.setenv("SPAMFILTER_IMAP_NEWEST", "6")
    monkeypatch.setattr(session, "MAX_UIDS_PER_ANSWER", 2)
    person.receive("INBOX", raw("ham7"), raw("spam7"), days_ago=50)  # added last, but oldest
    with Store.open() as store:
        mailbox, account = add(store, person), store.account()
        assert plan(mailbox)["INBOX"] == ("inbox", 8, 6)
        assert sync(mailbox) == SyncSummary(stored=12, spam=6, ham=6)
        with account.read() as tx:
            arrived = messages.labelled(tx)[0].arrived_at
        assert round((datetime.now(UTC) - arrived) / timedelta(days=1)) == 9
        person.move("spam7", "INBOX", "Junk")
        person.move("ham7", "INBOX", "Archive")
        assert sync(mailbox) == SyncSummary(stored=1, spam=1)
        assert (label_of(account, "spam7"), state(account, "ham7")) == ("spam", None)


def test_a_cut_off_first_sync_resumes_and_undoes_as_one(store, account, person, monkeypatch):
    monkeypatch.setattr(download, "BATCH_SIZE", 2)
    mailbox = add(store, person)

    def stop(stage, done, total):
        if done == 8:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        sync(mailbox, stop)
    assert mailbox.status().waiting == 4
    person.receive("INBOX", raw("spam7"))
    assert sync(mailbox) == SyncSummary(stored=5, spam=2, ham=2)
    assert state(account, "spam7")[:3] == (None, None, "spam")
    undo_action(account, mailbox.record().first_action)
    assert sync(mailbox) == SyncSummary()
    assert totals(account) == (13, 0, 0)


def test_a_folder_never_overrules_a_person_and_mail_on_both_sides_is_ham(store, account, person):
    train_on(account, [Mail("-", raw("spam0"), "ham")])
    person.copy("ham0", "INBOX", "Junk")
    sync(add(store, person))
    assert [label_of(account, name) for name in ("spam0", "ham0")] == ["ham", "ham"]


@pytest.mark.parametrize(
    ("junk", "archive", "options"),
    [
        ("Непрошеное", "Ältere Post", {}),  # by their flags
        ("Courrier indésirable", "Archives/2025", {}),  # by their names
        ("INBOX/Spam", "INBOX/Archiv", {}),
        ("Müll", "Keep & sort", {"junk": "müll", "archive": "Keep & sort"}),
    ],
)
def test_localised_folders_are_found_and_moved_to(store, new_person, junk, archive, options):
    others = ("Spam (gelöscht)", "Projects/Junk", "Archives/Sent")
    person = fill(new_person(folders=(junk, archive, *others)), archive, junk)
    mailbox = add(store, person, **options)
    assert plan(mailbox) == {
        "INBOX": ("inbox", 0, 0),
        junk: ("junk", 6, 6),
        archive: ("archive", 6, 6),
    }
    sync(mailbox)
    mailbox.set_moving(True)
    before = person.contents()
    person.receive("INBOX", raw("spam7"))
    sync(mailbox)
    assert person.contents() == before | {"spam7": [junk]}


def test_other_peoples_folders_and_badly_encoded_names_are_passed_over():
    names = [b"R&D", b"A&B-C", "Archive/Büro".encode(), b"Archive/B&APw-ro", "2025", b"Junk"]
    server = SimpleNamespace(
        list_folders=lambda: [((), b"/", name) for name in [*names, b"Users/ann", b"Public/News"]],
        has_capability=lambda name: name == "NAMESPACE",
        namespace=lambda: ((("", "/"),), (("Users/", "/"),), (("Public/", "/"),)),
    )
    assert list(survey.read_folder_map(server, Choices({}, [], {})).places) == [
        "2025",
        "Archive/Büro",
        "INBOX",
        "Junk",
    ]


def test_a_folder_that_does_not_exist_is_refused_with_those_that_do(store, person):
    with pytest.raises(SpamFilterError, match=r"no folder 'Rubbish'.*Archive, Junk, Trash"):
        add(store, person, junk="Rubbish")


def test_all_mail_stands_in_for_an_archive_without_sent_mail_and_drafts(store, account, new_person):
    person = fill(new_person(folders=("Junk", "Trash", "Sent", "Drafts", "All Mail")))
    person.receive("Sent", raw("ham7"), days_ago=9)
    person.receive("Drafts", raw("ham8"), days_ago=9)
    person.receive("All Mail", *map(raw, [*HAM, "ham7", "ham8", "ham9", "spam0"]), days_ago=9)
    mailbox = add(store, person)
    assert sync(mailbox) == SyncSummary(stored=13, spam=6, ham=7, sent=1)
    assert [state(account, name) for name in ("ham7", "ham8")] == [None, None]

    # Where All Mail shows Junk and Trash too, emptying Junk leaves copies behind.
    person.move("ham0", "INBOX", "Junk")
    assert sync(mailbox) == SyncSummary(spam=1)
    person.move("spam1", "Junk", "All Mail")
    person.empty("Junk")
    person.copy("spam2", "Trash", "All Mail")
    assert sync(mailbox) == SyncSummary(ham=1)
    assert label_of(account, "spam1") == "ham"


def test_emptied_junk_with_no_message_id_is_not_taken_for_archived(store, new_person):
    person = fill(new_person(folders=("Junk", "Trash", "All Mail")))
    nameless = raw("spam7").replace(b"Message-ID", b"X-Was")
    person.receive("Junk", nameless, days_ago=9)
    mailbox = add(store, person)
    assert sync(mailbox).spam == 7
    person.empty("Junk")
    person.receive("All Mail", nameless, days_ago=9)
    assert sync(mailbox) == SyncSummary()


def test_erased_mail_stays_away_until_it_is_imported(store, account, person, mailbox):
    person.receive("INBOX", raw("ham7"))
    sync(mailbox)
    delete_messages(account, [message_id(account, "ham0")])
    delete_messages(account, [message_id(account, "ham7")], keep_labelled=True)
    person.move("ham0", "INBOX", "Junk")
    assert sync(mailbox) == SyncSummary()
    person.renumber()
    assert sync(mailbox) == SyncSummary()
    mailbox.remove()
    assert sync(add(store, person)) == SyncSummary()
    assert add_mail(account, [Mail("-", raw("ham7"))]).stored == 1


def test_adding_it_again_does_not_learn_what_this_filter_moved(store, account, person, moving):
    person.receive("INBOX", raw("spam7"))
    sync(moving)
    moving.remove()
    assert sync(add(store, person)) == SyncSummary()
    assert label_of(account, "spam7") is None


def test_oversize_mail_is_left_where_it_is(person, moving, monkeypatch):
    monkeypatch.setattr(download, "MAX_MESSAGE_BYTES", 2000)
    person.receive("INBOX", raw("spam7") + b"cash\n" * 500, raw("ham7"))
    assert sync(moving) == SyncSummary(stored=1, oversize=1)
    assert sync(moving) == SyncSummary()
    assert person.contents()["spam7"] == ["INBOX"]


def test_new_mail_has_the_score_that_other_doors_give(account, person, mailbox):
    person.receive("INBOX", raw("spam7"))
    sync(mailbox)
    result = classifier.classify(account, raw("spam7"))
    assert state(account, "spam7")[:4] == (
        None,
        None,
        "spam",
        pytest.approx(result.score, abs=1e-9),
    )


def test_it_works_on_postgresql(postgresql, new_person):
    person = fill(new_person("no-move"))
    with Store.open(postgresql) as store:
        mailbox, account = add(store, person), store.account()
        assert sync(mailbox) == SyncSummary(stored=12, spam=6, ham=6)
        mailbox.set_moving(True)
        person.receive("INBOX", raw("spam7"))
        assert sync(mailbox) == SyncSummary(stored=1, moved={"junk": 1})
        person.move("spam0", "Junk", "Archive")
        action = give_label(account, "ham0", "spam")
        assert sync(mailbox) == SyncSummary(ham=1, moved={"junk": 1})
        undo_action(account, action.id)
        assert sync(mailbox) == SyncSummary(moved={"inbox": 1})
        assert mailbox.remove() is None
    junk = {name: ["Junk"] for name in [*SPAM, "spam7"]}
    assert person.contents() == {name: ["INBOX"] for name in HAM} | junk | {"spam0": ["Archive"]}


def test_mail_that_is_marked_as_junk_is_not_learned_as_ham(store, account, person):
    marks = {"spam7": ["$Junk"], "spam8": ["Junk"], "ham7": ["$Junk", "$NotJunk"]}
    for name, flags in marks.items():
        person.receive(
            "Archive" if name == "spam8" else "INBOX", raw(name), days_ago=9, flags=flags
        )
    sync(add(store, person))
    assert [label_of(account, name) for name in marks] == [None, None, "ham"]


@pytest.mark.parametrize("engine", ["adaptive", "multinomial"])
def test_the_preview_judges_the_first_syncs_mail_without_its_own_label(store, person, engine):
    store.account().change_settings({"engine": engine})
    rare = " ".join(f"zork{a}{b}" for a in "abcdefghij" for b in "abcdefghij").encode()
    person.receive("INBOX", raw("spam7") + rare, raw("ham7"))
    person.receive("INBOX", *(raw(f"ham{n}") for n in range(10, 30)), days_ago=9)
    person.receive("Junk", *(raw(f"spam{n}") for n in range(10, 30)), days_ago=9)
    mailbox = add(store, person)
    sync(mailbox)

    preview = preview_moves(mailbox)

    assert preview.summary.endswith("moved 1 to Junk.")
    assert [(row.label, row.verdict) for row, _ in preview.shown] == [("ham", "ham")]
