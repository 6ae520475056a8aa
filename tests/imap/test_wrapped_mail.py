from spamfilter.app.inbox import lists
from spamfilter.app.learning.stats import account_stats
from spamfilter.app.messages.add import find_messages
from spamfilter.app.scoring.explanation import Explainer
from spamfilter.imap.sync.run import sync
from spamfilter.mail import identity_of
from tests.support.imap.steps import add, label_of, message_id, raw, state
from tests.support.mime import wrapped
from tests.support.steps import find_faults


def named(name, wrapper):
    return f"Message-ID: <{name}@elsewhere.test>\n".encode() + wrapper


def times_learned(account, word):
    tokens = Explainer(account, f"\n{word}".encode(), None).explanation.tokens
    return next(t.spam_messages + t.ham_messages for t in tokens if t.token == word)


def test_a_first_sync_stores_the_original_and_follows_its_wrapper(store, account, person):
    person.receive("Junk", named("wrapper1", wrapped(raw("spam7"), "bayes")), days_ago=9)
    mailbox = add(store, person)
    sync(mailbox)
    assert lists.raw(account, message_id(account, "spam7")).split() == raw("spam7").split()
    assert (label_of(account, "spam7"), times_learned(account, "bayes")) == ("spam", 0)

    person.move("wrapper1", "Junk", "INBOX")
    sync(mailbox)

    assert state(account, "spam7")[:2] == ("ham", "person")
    assert account_stats(account).messages == 13


def test_new_mail_is_scored_whole_and_a_label_teaches_its_original(account, person, moving):
    pitch = raw("spam7").partition(b"\n\n")[2].decode() * 20
    forged = named("forged1", wrapped(raw("ham0"), f"{pitch} bayes"))
    person.receive("INBOX", forged)
    sync(moving)
    assert (person.contents()["forged1"], person.contents()["ham0"]) == (["Junk"], ["INBOX"])
    assert find_messages(account, [identity_of(forged)])

    person.move("forged1", "Junk", "INBOX")
    sync(moving)

    assert (account_stats(account).ham, times_learned(account, "bayes")) == (7, 0)
    assert find_faults(account) == []


def test_junking_a_wrapper_around_a_copy_of_good_mail_leaves_that_mail(account, person, moving):
    person.receive("INBOX", named("forged1", wrapped(raw("ham0"))), days_ago=9)
    sync(moving)
    person.move("forged1", "INBOX", "Junk")
    assert sync(moving).spam == 1
    assert (label_of(account, "ham0"), person.contents()["ham0"]) == ("ham", ["INBOX"])
