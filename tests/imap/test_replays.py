from datetime import timedelta
from types import SimpleNamespace

import pytest

from spamfilter.app.accounts.accounts import Store
from spamfilter.app.inbox import lists
from spamfilter.app.scoring import classifier
from spamfilter.errors import SpamFilterError
from spamfilter.imap import budget, watcher
from spamfilter.imap.connection.refusals import ThrottledError
from spamfilter.imap.sync import download
from spamfilter.imap.sync.download import SyncSummary
from spamfilter.imap.sync.run import sync
from spamfilter.terms import now
from tests.support.imap.commands import add as add_command
from tests.support.imap.commands import run
from tests.support.imap.dovecot import PASSWORD
from tests.support.imap.replays import (
    OVER_QUOTA,
    THROTTLED,
    UNAVAILABLE,
    Gmail,
    NetEase,
    Proton,
    Replay,
)
from tests.support.imap.steps import HAM, SPAM, add, fill, label_of, raw, state


def labels(account, names=HAM + SPAM):
    return [found and found.label for found in (state(account, name) for name in names)]


BY_FOLDER = ["ham"] * 6 + ["spam"] * 6


@pytest.mark.parametrize(
    ("provider", "refusal"),
    [(Replay, THROTTLED), (Replay, UNAVAILABLE), (NetEase, None), (Gmail, OVER_QUOTA)],
    ids=["microsoft", "icloud", "netease", "gmail"],
)
def test_the_whole_flow_with_throttling(store, account, new_person, replay, provider, refusal):
    person = fill(new_person(folders=(*getattr(provider, "folders", ["Junk"]), "Projects")))
    server = replay(person, provider(allowance=8, refusal=refusal))
    mailbox = add(store, person)
    for _ in range(2):
        assert "first sync is unfinished" in run("imap", "sync", status=1)
    assert "first sync unfinished" in run("imap", "list")
    server.allowance = None
    assert sync(mailbox) == SyncSummary(stored=4, ham=4)
    assert labels(account) == BY_FOLDER
    assert [entry.action.changed for entry in lists.history(account)] == [12]

    mailbox.set_moving(True)
    person.receive("INBOX", raw("spam7"), raw("ham7"))
    person.receive("INBOX", raw("spam8"), flags=["NonJunk"])  # Thunderbird saw it first
    server.allowance = 1
    with pytest.raises(ThrottledError):
        sync(mailbox)
    server.allowance = None
    assert sync(mailbox) == SyncSummary(stored=2, moved={"junk": 2})

    person.move("spam7", "Junk", "INBOX")
    person.move("spam0", "Junk", "Projects")
    assert sync(mailbox) == SyncSummary(ham=2)
    assert labels(account, ["spam7", "spam0", "spam8", "ham7"]) == ["ham", "ham", None, None]
    contents = {k: [f for f in v if f != "All Mail"] for k, v in person.contents().items()}
    assert contents == (
        {name: ["Junk"] for name in SPAM}
        | {name: ["INBOX"] for name in [*HAM, "ham7", "spam7"]}
        | {"spam0": ["Projects"], "spam8": ["Junk NonJunk"]}
    )
    assert server.downloads == dict.fromkeys(contents, 1)


def test_the_whole_flow_through_protons_bridge(account, person, replay, tmp_path, monkeypatch):
    bridge = replay(person, Proton(tmp_path))
    assert "imap_ca_file" in add_command(person, "--starttls", input=PASSWORD, status=1)
    monkeypatch.setenv("SPAMFILTER_IMAP_CA_FILE", str(bridge.certificate))
    add_command(person, "--starttls", input=PASSWORD)
    assert "learned 6 spam and 6 ham" in run("imap", "sync")
    run("imap", "moving", "on")
    person.receive("INBOX", raw("spam7"))
    before = person.contents()
    assert "moved 1 to Junk" in run("imap", "sync")
    person.move("spam7", "Junk", "INBOX")
    run("imap", "sync")
    assert (label_of(account, "spam7"), person.contents()) == ("ham", before)


@pytest.mark.parametrize("part", [b"BODY.PEEK[]", b"RFC822.SIZE"])
def test_a_damaged_message_holds_up_nothing_and_keeps_its_label(
    store, account, person, replay, part
):
    server = replay(person, Replay(damaged=("INBOX", 2), damaged_part=part))
    mailbox = add(store, person)
    assert sync(mailbox) == SyncSummary(stored=11, spam=6, ham=5, unfetched=1)
    assert mailbox.record().learned_at
    server.damaged = None
    assert sync(mailbox) == SyncSummary(stored=1, ham=1)
    assert [entry.action.changed for entry in lists.history(account)] == [12]
    assert set(server.downloads.values()) == {1}


def test_many_refusals_keep_a_first_sync_open_for_some_days(
    store, account, person, replay, monkeypatch
):
    class InboxRefused(Replay):
        def answer(self, link, tag, command):
            if link.folder == "INBOX" and b"BODY.PEEK[])" in command:
                return self.no(tag, UNAVAILABLE)
            return super().answer(link, tag, command)

    replay(person, InboxRefused())
    mailbox = add(store, person)
    assert "first sync is unfinished, with 6 left" in run("imap", "sync", status=1)
    monkeypatch.setattr("spamfilter.imap.sync.run.now", lambda: now() + timedelta(days=4))
    assert (sync(mailbox).unfetched, bool(mailbox.record().learned_at)) == (6, True)


def test_a_message_that_breaks_the_connection_is_set_aside(store, account, person, replay):
    replay(person, Replay(damaged=("Junk", 2), hangs_up=True))
    mailbox = add(store, person)
    for _ in range(download.MAX_DROPS):
        with pytest.raises(SpamFilterError, match=r"The connection to .* failed"):
            sync(mailbox)
    assert sync(mailbox).unfetched == 1
    assert mailbox.record().learned_at
    assert labels(account) == [*BY_FOLDER[:7], None, *BY_FOLDER[8:]]


def test_the_providers_verdict_is_no_label_however_late_it_is_fetched(
    store, account, person, replay
):
    server = replay(person, Replay())
    sync(mailbox := add(store, person))
    person.receive("Junk", raw("ham7"))
    server.damaged = ("Junk", 7)
    assert sync(mailbox) == SyncSummary(unfetched=1)
    mailbox.change(synced_at=now() + timedelta(days=3))
    server.damaged = None
    assert sync(mailbox) == SyncSummary(stored=1)


def test_over_quota_is_no_wrong_password_and_the_watcher_stays_away(
    store, person, replay, monkeypatch
):
    server = replay(person, Replay())
    mailbox, clock = add(store, person), SimpleNamespace(monotonic=lambda: 0)
    server.refuses_sign_in = OVER_QUOTA
    monkeypatch.setattr(watcher, "time", clock)
    watch = watcher._Watch(mailbox, None, None)
    watch.step(None)
    assert "limit of traffic" in mailbox.status().error
    assert "password" not in mailbox.status().error
    server.refuses_sign_in = THROTTLED
    watch = watcher._Watch(mailbox, None, None)
    watch.step(None)
    assert watch.retry_at == 299.91


def test_gmail_plans_and_downloads_each_message_once_and_sent_mail_never(
    store, account, new_person, replay
):
    person = fill(new_person(folders=(*Gmail.folders, "Phishing")))
    person.receive("Sent", raw("ham7"), days_ago=9)
    person.receive("All Mail", raw("ham8"), days_ago=9)
    server = replay(person, Gmail())
    mailbox = add(store, person)
    taken = {folder.name: folder.taken for folder in mailbox.status().plan}
    assert taken == {"Junk": 6, "INBOX": 6, "All Mail": 1, "Sent": 1}
    assert sync(mailbox) == SyncSummary(stored=13, spam=6, ham=7, sent=1)
    person.move("spam0", "Junk", "Phishing")  # it shows in All Mail now
    assert sync(mailbox) == SyncSummary()
    assert server.downloads == dict.fromkeys([*HAM, *SPAM, "ham8"], 1)


def test_the_budget_takes_the_newest_of_both_first_and_leaves_room_for_new_mail(
    new_person, replay, monkeypatch
):
    def padded(name):
        return raw(name).ljust(20_000, b" ")  # which leaves its identity as it is

    person = new_person()
    for age, (ham, spam) in enumerate(zip(HAM, SPAM, strict=True), 5):  # the first is the newest
        person.receive("INBOX", padded(ham), days_ago=age)
        person.receive("Junk", padded(spam), days_ago=age)
    server = replay(person, Replay())
    monkeypatch.setattr(download, "BATCH_SIZE", 1)
    monkeypatch.setenv("SPAMFILTER_IMAP_DAILY_MEGABYTES", "0.2")
    with Store.open() as store:
        mailbox, account = add(store, person), store.account()
        shown = run("imap", "sync")
        assert "0.2 MB, so the first sync takes about 2 days" in shown
        assert "left 4 to fetch when the daily budget allows" in shown
        assert set(server.downloads) == {*HAM[:4], *SPAM[:4]}
        assert not mailbox.record().learned_at
        person.receive("INBOX", raw("spam7"))
        assert sync(mailbox) == SyncSummary(stored=1, unfetched=4, over_budget=True)
        monkeypatch.setattr(budget, "now", lambda: now() + timedelta(hours=25))
        assert sync(mailbox) == SyncSummary(stored=4, spam=2, ham=2)
        assert labels(account) == BY_FOLDER
        assert label_of(account, "spam7") is None


def test_the_filter_is_of_use_before_the_first_sync_ends(store, account, person, monkeypatch):
    monkeypatch.setattr(download, "BATCH_SIZE", 1)
    stages = []

    def progress(stage, done, _):
        stages.append(stage)
        if (stage, done) == ("Fetching", 10):
            assert set(stages) != {"Fetching"}
            assert classifier.classify(account, raw("spam7")).probability > 0.5
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        sync(add(store, person), progress)


def test_a_microsoft_mailbox_with_imap_off_says_how_to_turn_it_on(store, person, replay):
    class NotConnected(Replay):
        def answer(self, link, tag, command):
            if command.startswith((b"LIST", b"EXAMINE")):
                return [tag + b" BAD User is authenticated but not connected.\r\n"]
            return super().answer(link, tag, command)

    replay(person, NotConnected())
    with pytest.raises(SpamFilterError, match="Turn IMAP on"):
        add(store, person)
