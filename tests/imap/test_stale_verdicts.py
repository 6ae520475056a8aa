"""Mail is moved by the verdict that it has at that moment, whatever the store last noted."""

import pytest

from spamfilter.app.senders.rules import change_rules
from spamfilter.imap.moves import by_filter
from spamfilter.imap.moves.preview import preview_moves
from spamfilter.imap.sync import run
from spamfilter.imap.sync.run import sync
from spamfilter.mail import parse
from tests.support.imap.steps import SPAM, dropped, raw, state


def allow_sender(account):
    change_rules(account, {parse(raw("spam7")).sender_address: "allow"})


def raise_cutoff(account):
    account.change_settings({"spam_cutoff": 0.999999})


each_change = pytest.mark.parametrize("change", [allow_sender, raise_cutoff])


@pytest.fixture(autouse=True)
def mild_scores(account, moving):
    """Spam scores so little that a cut-off can be raised above it."""
    account.change_settings({"alpha_multinomial": 100, "spam_cutoff": 0.55})


@pytest.fixture
def contents(person, moving):
    """What the folders hold once new spam has come to the Inbox."""
    person.receive("INBOX", raw("spam7"))
    return person.contents()


@each_change
@pytest.mark.parametrize("step", ["decide", "begin"])
def test_a_change_between_the_fetch_and_the_move_keeps_the_mail(
    account, person, moving, contents, before, change, step
):
    def deed():
        assert state(account, "spam7").verdict == "spam"
        change(account)

    before(by_filter, step, deed)
    assert sync(moving).moved == sync(moving).moved == {}
    assert person.contents() == contents


@each_change
def test_a_move_that_was_cut_off_is_not_made_again_after_a_change(
    account, person, moving, contents, change
):
    with dropped("move", after=False):
        sync(moving)
    change(account)
    assert sync(moving).moved == {}
    assert person.contents() == contents


def test_rescues_in_the_same_sync_keep_new_mail_like_them(account, person, moving, monkeypatch):
    # In a large store, the refresh after a few labels leaves most verdicts as they were.
    monkeypatch.setattr(run, "refresh", lambda *_, **__: None)
    person.receive("INBOX", raw("spam7"))
    for name in SPAM[1:]:
        person.move(name, "Junk", "INBOX")
    contents = person.contents()
    summary = sync(moving)
    assert (summary.ham, summary.moved) == (5, {})
    assert person.contents() == contents


def test_a_sender_who_is_blocked_before_the_move_is_junked(account, person, moving, before):
    person.receive("INBOX", raw("ham7"))
    rule = {parse(raw("ham7")).sender_address: "block"}
    before(by_filter, "decide", lambda: change_rules(account, rule))
    assert sync(moving).moved == {"junk": 1}


@each_change
def test_the_preview_follows_a_change_at_once(account, person, mailbox, change):
    mailbox.set_moving(False)
    person.receive("INBOX", raw("spam7"))
    sync(mailbox)
    assert "moved 1 to Junk" in preview_moves(mailbox).summary
    change(account)
    assert "moved none" in preview_moves(mailbox).summary
