"""What people's mail programs teach through Dovecot's recipe."""

from itertools import count

import pytest

from spamfilter.app.accounts.accounts import Store
from spamfilter.app.learning.stats import account_stats
from spamfilter.app.senders.sent import count_correspondents
from tests.support.command_line import run_json
from tests.support.made_up import message
from tests.support.servers import free_port
from tests.support.steps import learn

NUMBERS = count()
WAYS = ["MOVE", "COPY delete", "APPEND delete", "delete APPEND"]


@pytest.fixture
def account(site):
    with Store.open() as store:
        account = store.add_account(f"mover{next(NUMBERS)}@example.net")
        account.change_settings({"site_model": False})
        yield account


@pytest.fixture
def person(account, sign_in):
    return sign_in(account.name)


def labels(account):
    stats = account_stats(account)
    return stats.spam, stats.ham


@pytest.mark.parametrize("how", WAYS)
def test_every_way_of_moving_teaches_the_same(site, account, person, how):
    raw = message("ham", 300)
    site.postfix.send("plain", raw, person.login)
    person.received(raw)
    spam, ham = (1, 0), (0, 1)
    route = [
        ("Archive", ham),
        ("Junk", spam),
        ("Büro.Bills", ham),
        ("Junk", spam),
        ("Phishing", spam),
        ("Deleted Items", spam),
        ("INBOX", ham),
        ("Trash", ham),
        ("INBOX", ham),
        ("Courrier indésirable", spam),
        ("Heap", spam),  # the Trash, by its special use
        ("INBOX", ham),
    ]
    for folder, expected in route:
        person.drag(raw, folder, how)
        assert labels(account) == expected, folder


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ([r"+\Answered"], (0, 1)),
        ([r"+\Flagged"], (0, 1)),
        ([r"+\Seen", "+NonJunk"], (0, 0)),
        ([r"+\Seen", "+$Junk"], (1, 0)),
        (["+Junk", r"+\Flagged"], (1, 0)),
        (["+Junk", "-Junk"], (0, 1)),
    ],
)
def test_flags_teach(site, account, person, changes, expected):
    raw = message("ham", 302)
    site.postfix.send("plain", raw, person.login)
    person.received(raw)
    person.client.select_folder("INBOX")
    for change in changes:
        store = person.client.add_flags if change[0] == "+" else person.client.remove_flags
        store(person.client.search(), [change[1:]])
    assert labels(account) == expected


def test_an_upload_to_junk_teaches_once_the_original_is_in_the_trash(site, account, person):
    raw = message("spam", 301)
    site.postfix.send("plain", raw, person.login)
    person.received(raw)
    person.client.create_folder("Trash")
    person.drag(raw, "Junk", "APPEND")
    assert labels(account) == (0, 0)
    person.client.move(person.client.search(), "Trash")
    assert labels(account) == (1, 0)


def test_a_mailbox_from_another_server_keeps_its_labels(account, person):
    mail = [message("spam", number) for number in range(310, 315)]
    learn(account, mail[0], "spam")
    learn(account, mail[1], "ham")
    stamp = b"X-Spam-Checker-Version: spamfilter 0.2.0\nX-Spam-Flag: YES\n"
    uploads = [("INBOX", 0), ("Junk", 1), ("INBOX", 2), ("Junk", 3), ("Junk", 4), ("INBOX", 4)]
    before = account_stats(account)
    for folder, place in uploads * 2:  # as when a first attempt was cut off
        person.client.append(folder, stamp + mail[place], flags=[rb"\Seen"])
    person.client.select_folder("Junk")
    person.client.add_flags(person.client.search(), [rb"\Flagged"])
    assert labels(account) == (1, 1)
    assert account_stats(account).messages == before.messages


@pytest.mark.parametrize("sent", ["Sent Items", "Posted"])
def test_mail_that_is_saved_in_sent_makes_a_correspondent(account, person, sent):
    raw = f"From: {person.login}\nTo: new@client.example\nMessage-ID: <s1@example.net>\n\nHello\n"
    reply = "From: x@else.example\nIn-Reply-To: <s1@example.net>\n\nThanks\n"
    for folder, expected in (("Drafts", 0), (sent, 1)):
        person.client.create_folder(folder)
        person.client.append(folder, raw)
        assert count_correspondents(account) == expected
    (why,) = run_json("--account", account.name, "explain", "-", given=reply)
    assert any(token["field"] == "sender" for token in why["tokens"])
    assert account_stats(account).messages == 0


def test_people_move_their_mail_as_usual_while_spamd_is_down(site, account, person):
    raw, script = message("ham", 320), site.dovecot.sieve / "tell-spamd"
    working = script.read_text()
    script.write_text(working.replace(site.spamd_port, str(free_port())))
    try:
        person.client.append("INBOX", raw)
        for how, folder in zip(WAYS, ["Junk", "INBOX"] * 2, strict=True):
            person.drag(raw, folder, how)
            assert person.received(raw)[0] == folder
    finally:
        script.write_text(working)
    assert labels(account) == (0, 0)
