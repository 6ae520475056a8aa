import shlex

from spamfilter.app.accounts import credentials
from spamfilter.cli import main
from tests.support.command_line import run
from tests.support.imap.dovecot import HOST, PASSWORD
from tests.support.imap.steps import raw
from tests.support.recipes import recipe


def test_the_manuals_steps_lead_from_a_new_store_to_a_filtered_mailbox(store, person):
    steps = ("imap add", "imap sync", "account password", "moving on")
    printed = "".join(recipe(words, "getting-started.md") for words in steps)
    printed = printed.replace("me@example.org", person.username)
    printed = printed.replace("imap.example.org", f"{HOST}:{person.port}")

    for line in printed.splitlines():
        arguments = shlex.split(line)[1:]
        if arguments == ["serve"]:  # it never ends; one sync, below, stands in for it
            assert main.get_command(None, "serve")
        else:
            run(*arguments, given=f"{PASSWORD}\n")
    person.receive("INBOX", raw("spam7"), raw("ham7"))
    run("imap", "sync")

    assert credentials.has_password(store.account())
    assert (person.contents()["spam7"], person.contents()["ham7"]) == (["Junk"], ["INBOX"])
