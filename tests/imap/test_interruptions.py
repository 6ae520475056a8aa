import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from spamfilter.imap.sync.download import SyncSummary
from spamfilter.imap.sync.run import sync
from tests.support.imap.steps import dropped, give_label, label_of, raw, state

KILLED_AFTER = """
import os, signal, sys
from imapclient import IMAPClient
from spamfilter.cli import main

command = getattr(IMAPClient, sys.argv[1])

def fatal(*args, **options):
    command(*args, **options)
    os.kill(os.getpid(), signal.SIGKILL)

setattr(IMAPClient, sys.argv[1], fatal)
main(["imap", "sync"])
"""


@pytest.mark.parametrize(("kind", "command"), [("full", "move"), ("no-move", "copy")])
def test_a_kill_in_the_middle_of_a_move_loses_and_doubles_nothing(account, person, moving, command):
    person.flag_deleted("ham0", "INBOX")
    person.receive("INBOX", raw("spam7"), raw("spam8"))
    before = person.contents()
    killed = subprocess.run([sys.executable, "-c", KILLED_AFTER, command])
    assert killed.returncode == -signal.SIGKILL
    assert person.contents()["spam7"] == (["Junk"] if command == "move" else ["INBOX", "Junk"])
    assert sync(moving) == SyncSummary()
    assert person.contents() == before | {"spam7": ["Junk"], "spam8": ["Junk"]}
    assert label_of(account, "spam7") is None


@pytest.mark.parametrize(
    ("kind", "commands"),
    [("full", ["fetch", "move"]), ("no-move", ["copy", "add_flags", "uid_expunge"])],
)
def test_a_dropped_connection_at_any_step_loses_and_doubles_nothing(
    account, person, moving, commands
):
    person.flag_deleted("ham0", "INBOX")
    expected = person.contents()
    steps = [(command, after) for command in commands for after in (False, True)]
    for number, (command, after) in enumerate(steps, 10):
        person.receive("INBOX", raw(f"spam{number}"))
        with dropped(command, after=after):
            sync(moving)
        done = sync(moving)
        expected[f"spam{number}"] = ["Junk"]
        assert (person.contents(), done.spam, done.ham) == (expected, 0, 0), (command, after)


@pytest.mark.parametrize("kind", ["no-move"])
def test_a_half_done_move_is_finished_after_renumbering_with_moving_off(account, person, moving):
    give_label(account, "spam0", "ham")
    before = person.contents()
    with dropped("copy", after=True):
        sync(moving)
    moving.set_moving(False)
    person.renumber()
    assert sync(moving) == SyncSummary()
    assert person.contents() == before | {"spam0": ["INBOX"]}


@pytest.mark.parametrize("kind", ["no-move"])
def test_an_original_is_kept_when_its_copy_has_gone(account, person, moving):
    give_label(account, "spam0", "ham")
    with dropped("add_flags", after=False):
        sync(moving)
    person.flag_deleted("spam0", "INBOX")
    person.client.expunge()
    assert sync(moving) == SyncSummary()
    assert person.contents()["spam0"] == ["Junk"]


def test_a_rescue_after_a_cut_off_move_is_respected(account, person, moving):
    person.receive("INBOX", raw("spam7"))
    before = person.contents()
    with dropped("move", after=True):
        sync(moving)
    person.move("spam7", "Junk", "INBOX")
    assert sync(moving) == SyncSummary(ham=1)
    assert person.contents() == before


def test_archiving_before_a_cut_off_move_is_no_rescue(account, person, moving):
    person.receive("INBOX", raw("spam7"))
    with dropped("move", after=False):
        sync(moving)
    person.move("spam7", "INBOX", "Archive")
    sync(moving)
    assert state(account, "spam7").label_source == "kept"
    assert person.contents()["spam7"] == ["Archive"]


@pytest.mark.parametrize("kind", ["no-move"])
def test_two_syncs_at_once_move_a_message_once(person, moving):
    person.receive("INBOX", raw("spam7"))
    before = person.contents()
    with ThreadPoolExecutor() as pool:
        assert sum(done.moved["junk"] for done in pool.map(sync, [moving, moving])) == 1
    assert person.contents() == before | {"spam7": ["Junk"]}
