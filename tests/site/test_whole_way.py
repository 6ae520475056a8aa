"""From SMTP through Postfix and Dovecot to mail clients, and back to the store."""

import re

import pytest

from spamfilter.app.accounts.accounts import Store
from spamfilter.importers import Mail
from tests.support.command_line import run, run_json
from tests.support.made_up import labelled_mail, message
from tests.support.recipes import recipe
from tests.support.steps import train_on

ALICE = "alice@example.org"


def labels(name):
    (stats,) = run_json("--account", name, "stats")
    return stats["spam"], stats["ham"]


def test_three_people_find_one_message_where_their_own_labels_and_rules_put_it(site, sign_in):
    logins = ["ann@example.net", "ben@example.net", "cy@example.net"]
    opposite = {"spam": "ham", "ham": "spam"}
    with Store.open() as store:
        accounts = [store.add_account(login) for login in logins]
        for account in accounts:
            account.change_settings({"site_model": False})
        train_on(accounts[0], labelled_mail())
        train_on(accounts[1], [Mail(m.source, m.raw, opposite[m.label]) for m in labelled_mail()])
    ann, ben, cy = people = list(map(sign_in, logins))

    def outcome(raw):
        site.postfix.send("plain", b"X-Spam-Flag: YES\n" + raw, *logins, "postmaster@example.net")
        found = []
        for person in people:
            folder, copy = person.received(raw)
            (own,) = run_json("--account", person.login, "classify", "-", given=copy)
            (shown,) = re.findall(rb"log-odds=(\S+)", copy)
            assert float(shown) == pytest.approx(own["score"], abs=1e-6)
            found.append((folder, own["verdict"]))
        return found

    first = message("spam", 200)
    assert outcome(first) == [("Junk", "spam"), ("INBOX", "ham"), ("INBOX", "unsure")]

    second = message("spam", 201)
    sender = re.search(rb"(?m)^From: .*?([\w.]+@[\w.]+)", second)[1].decode()
    run("--account", ann.login, "senders", "allow", sender)
    run("--account", cy.login, "senders", "block", sender)
    # Nothing verifies the sender, so Ann's rule leaves this blatant spam unsure.
    assert outcome(second) == [("INBOX", "unsure"), ("INBOX", "ham"), ("Junk", "spam")]

    ann.drag(first, "Receipts")
    ben.drag(first, "Junk", "APPEND delete")
    assert list(map(labels, logins)) == [(30, 31), (31, 30), (0, 0)]


def test_an_alias_reaches_its_person_and_a_newcomer_borrows_from_the_site(site, sign_in):
    alice, spam = sign_in(ALICE), message("spam", 100)
    site.postfix.send("plain", spam, "Info+shop@example.org")
    assert alice.received(spam)[0] == "Junk"

    # A newcomer's account is made by their first message, and knows nothing yet.
    newcomer, first = sign_in("o'brien@example.org"), message("spam", 101)
    site.postfix.send("plain", first, newcomer.login)
    folder, copy = newcomer.received(first)
    assert (folder, b"verdict=unsure" in copy) == ("INBOX", True)
    assert labels(newcomer.login) == (0, 0)

    run("nightly")

    later = message("spam", 102), message("ham", 102)
    for raw in later:
        site.postfix.send("plain", raw, newcomer.login)
    assert [newcomer.received(raw)[0] for raw in later] == ["Junk", "INBOX"]
    assert labels(newcomer.login) == (0, 0)


def test_the_manuals_test_string_reaches_junk(site, sign_in):
    raw = message("ham", 103, recipe("GTUBE-STANDARD", "getting-started.md"))
    site.postfix.send("plain", raw, ALICE)
    assert sign_in(ALICE).received(raw)[0] == "Junk"
