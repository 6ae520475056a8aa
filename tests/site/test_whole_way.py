"""From SMTP through Postfix, the milter and Dovecot to a mail client, and back to the store."""

from tests.support.command_line import run, run_json
from tests.support.made_up import message
from tests.support.recipes import recipe


def labels(name):
    (stats,) = run_json("--account", name, "stats")
    return stats["spam"], stats["ham"]


def test_mail_is_filed_for_the_right_person_whose_moves_teach_their_account(site, sign_in):
    alice, namesake = sign_in("alice@example.org"), sign_in("alice@example.net")
    spam, ham = message("spam", 100), message("ham", 100)

    for raw in (spam, ham):
        site.postfix.send("milter", raw, "Info+shop@example.org")
        site.postfix.send("milter", raw, namesake.login)

    assert [alice.received(raw)[0] for raw in (spam, ham)] == ["Junk", "INBOX"]
    assert [namesake.received(raw)[0] for raw in (spam, ham)] == ["INBOX", "Junk"]

    alice.drag(spam, "INBOX")
    assert (labels(alice.login), labels(namesake.login)) == ((30, 31), (30, 30))
    alice.drag(spam, "Junk")
    assert labels(alice.login) == (31, 30)
    alice.client.create_folder("Trash")
    alice.drag(spam, "Trash")
    assert labels(alice.login) == (31, 30)

    # A newcomer's account is made by their first message, and knows nothing yet.
    newcomer, first = sign_in("o'brien@example.org"), message("spam", 101)
    site.postfix.send("milter", first, newcomer.login)
    folder, copy = newcomer.received(first)
    assert (folder, b"verdict=unsure" in copy) == ("INBOX", True)
    assert labels(newcomer.login) == (0, 0)

    run("nightly")

    later = message("spam", 102), message("ham", 102)
    for raw in later:
        site.postfix.send("milter", raw, newcomer.login)
    assert [newcomer.received(raw)[0] for raw in later] == ["Junk", "INBOX"]
    assert labels(newcomer.login) == (0, 0)


def test_the_manuals_test_string_reaches_junk(site, sign_in):
    alice, raw = (
        sign_in("alice@example.org"),
        message("ham", 103, recipe("GTUBE-STANDARD", "getting-started.md")),
    )
    site.postfix.send("milter", raw, alice.login)
    assert alice.received(raw)[0] == "Junk"
