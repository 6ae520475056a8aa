"""After a kill or a full disk the store opens, is consistent, and has every label."""

import random
import shutil
import subprocess
from contextlib import closing
from pathlib import Path

import pytest
from click.testing import CliRunner

from spamfilter.app.accounts.accounts import Store
from spamfilter.app.backup.file_format import Reader
from spamfilter.app.damage.repair import Rebuild
from spamfilter.app.files import scratch_folder
from spamfilter.app.messages.add import find_messages
from spamfilter.cli import main
from spamfilter.mail import identity_of
from spamfilter.store import dump, messages, migrate
from spamfilter.store.database import Database
from tests.support import mishaps
from tests.support.command_line import run
from tests.support.fixtures.postgresql import new_database
from tests.support.made_up import labelled_mail, message, write_corpus
from tests.support.mishaps import KILLED
from tests.support.pages import pages_of, zero
from tests.support.steps import find_faults, learn, scores, train_on
from tests.support.store_contents import contents, kept_contents

FIRST_RELEASE = Path(__file__).parents[1] / "formats" / "0004"
KILLS = 6
JOBS = ["train", "retrain", "nightly"]


def fill(store):
    account = store.account()
    train_on(account, labelled_mail(10))
    learn(account, message("spam", 500), "ham")
    account.change_settings({"alpha_adaptive": 0.1})  # a retrain is now due
    return labels_of(account)


def labels_of(account):
    with account.read() as tx:
        return {(mail.identity, mail.label) for mail in messages.labelled(tx)}


def assert_whole(url, acknowledged):
    with Store.open(url) as store:
        assert find_faults(store.account()) == []
        assert labels_of(store.account()) >= acknowledged
        return scores(store.account())


def prepared(url):
    with Store.open(url) as store:
        return fill(store)


@pytest.fixture
def arguments(job, tmp_path):
    return [job, write_corpus(tmp_path / "corpus", 15, start=100)] if job == "train" else [job]


@pytest.fixture
def undisturbed(arguments, tmp_path):
    """How many steps the job takes, and the scores that it leaves."""
    url = f"sqlite:///{tmp_path}/undisturbed.db"
    acknowledged = prepared(url)
    return mishaps.run(url, *arguments).steps, assert_whole(url, acknowledged)


@pytest.mark.parametrize("job", JOBS)
def test_a_killed_job_loses_nothing_and_a_rerun_finishes_it(database_url, arguments, undisturbed):
    steps, right_scores = undisturbed
    acknowledged, endings = prepared(database_url), []

    for point in sorted(random.Random(arguments[0]).sample(range(steps), KILLS)):
        endings.append(mishaps.run(database_url, *arguments, kill_at=point))
        assert_whole(database_url, acknowledged)

    assert endings.count(KILLED) >= KILLS / 2  # a rerun that has less to do may end first
    assert mishaps.run(database_url, *arguments).status == 0
    assert assert_whole(database_url, acknowledged) == pytest.approx(right_scores, abs=1e-9)


@pytest.mark.parametrize("job", JOBS)
def test_files_that_cannot_grow_lose_nothing(tmp_path, arguments, undisturbed):
    url = f"sqlite:///{tmp_path}/mail.db"
    acknowledged = prepared(url)

    for kilobytes in (33, 48, 64):
        ending = mishaps.run(url, *arguments, largest_file=kilobytes << 10)
        assert ending.status == 1
        assert "Free some space" in ending.output
        assert_whole(url, acknowledged)

    assert mishaps.run(url, *arguments).status == 0
    assert assert_whole(url, acknowledged) == pytest.approx(undisturbed[1], abs=1e-9)


@pytest.fixture
def small_disk(tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=4m", "tmpfs", disk]
    if subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("this user may not mount a small disk")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


def fill_up(disk, spare):
    with (disk / "filler").open("wb", buffering=0) as filler:
        filler.truncate(filler.write(bytes(8 << 20)) - spare)
    return disk / "filler"


@pytest.mark.parametrize("job", JOBS)
def test_a_full_disk_loses_nothing(small_disk, arguments, undisturbed):
    url = f"sqlite:///{small_disk}/mail.db"
    acknowledged = prepared(url)

    for kilobytes in (0, 48, 80):
        filler = fill_up(small_disk, kilobytes << 10)
        ending = mishaps.run(url, *arguments)
        filler.unlink()
        assert ending.status == 1
        assert "Free some space" in ending.output
        assert_whole(url, acknowledged)

    assert mishaps.run(url, *arguments).status == 0
    assert assert_whole(url, acknowledged) == pytest.approx(undisturbed[1], abs=1e-9)


@pytest.mark.parametrize("has_log", [False, True])
@pytest.mark.parametrize("trouble", ["full", "read-only"])
def test_mail_is_classified_and_saved_from_a_disk_that_takes_no_write(
    small_disk, tmp_path, monkeypatch, trouble, has_log
):
    with Store.open(f"sqlite:///{tmp_path}/mail.db") as store:
        fill(store)
        right = scores(store.account())
        if not has_log:
            store.close()
        for file in tmp_path.glob("mail.db*"):  # as after a crash, all may still be in the log
            if not file.name.endswith("-shm"):
                shutil.copy(file, small_disk)
    monkeypatch.setenv("SPAMFILTER_DATABASE", f"sqlite:///{small_disk}/mail.db")
    if trouble == "full":
        fill_up(small_disk, 0)
    else:
        subprocess.run(["mount", "-o", "remount,ro", small_disk], check=True)

    run("classify", "-", given=message("spam", 900))
    run("check")
    assert "21 labelled" in run("export", "mbox", tmp_path / "out").stdout
    run("backup", tmp_path / "backup")

    monkeypatch.delenv("SPAMFILTER_DATABASE")
    run("restore", tmp_path / "backup")
    with Store.open() as restored:
        assert scores(restored.account()) == right


def test_a_delete_on_a_nearly_full_disk_says_what_it_did(small_disk, monkeypatch):
    prepared(url := f"sqlite:///{small_disk}/mail.db")
    monkeypatch.setenv("SPAMFILTER_DATABASE", url)
    endings = set()
    for number, kilobytes in enumerate((48, 128, 160, 192)):
        filler = fill_up(small_disk, kilobytes << 10)
        result = CliRunner().invoke(main, ["delete", "-"], raw := message("ham", number))
        filler.unlink()
        with Store.open() as store:
            is_gone = not find_messages(store.account(), [identity_of(raw)])
        assert ("Deleted 1 message" in result.stdout) == is_gone
        endings.add((is_gone, result.exit_code))
    assert endings >= {(False, 1), (True, 1)}


def of_the_first_release(url):
    """Fill a store as that release left it, at its schema."""
    kept = (FIRST_RELEASE / "sample.backup").open("rb")
    with kept, closing(Database(url, lock_timeout=5)) as database:
        backup = Reader(kept, "the kept backup")
        migrate.upgrade(database, backup.header.revision)
        with database.transaction(write=True) as connection:
            for page in backup.pages():
                dump.load(connection, page)


def assert_migrates_whole(url):
    with Store.open(url) as store:
        assert contents(store) == kept_contents(FIRST_RELEASE)
        assert find_faults(store.account()) == []


def test_a_killed_migration_loses_nothing(database_url, tmp_path, request):
    measured = f"sqlite:///{tmp_path}/measured.db"
    if database_url.startswith("postgresql"):  # It takes fewer steps.
        measured = new_database(request.getfixturevalue("postgresql_server"))
    of_the_first_release(measured)
    steps = mishaps.run(measured, "stats").steps - mishaps.run(measured, "stats").steps
    of_the_first_release(database_url)

    for point in sorted(random.Random(1).sample(range(steps), KILLS)):
        assert mishaps.run(database_url, "stats", kill_at=point) == KILLED

    assert_migrates_whole(database_url)


def test_a_migration_without_room_leaves_the_store_as_it_was(tmp_path):
    url = f"sqlite:///{tmp_path}/mail.db"
    of_the_first_release(url)

    ending = mishaps.run(url, "stats", largest_file=64 << 10)

    assert (ending.status, "Free some space" in ending.output) == (1, True)
    assert [file.name for file in tmp_path.glob("mail.db*") if file.stat().st_size] == ["mail.db"]
    (left := tmp_path / "mail.db.before-migration").write_text("by an earlier release")
    assert_migrates_whole(url)
    assert not left.exists()


def test_a_store_killed_while_it_was_made_is_made_again(database_url):
    for point in (3, 15, 30):
        assert mishaps.run(database_url, "stats", kill_at=point) == KILLED

    assert mishaps.run(database_url, "check").status == 0


@pytest.mark.parametrize("job", ["backup", "repair"])
def test_the_next_night_removes_the_copy_that_a_killed_job_left(tmp_path, monkeypatch, job):
    (tmp_path / "disk").mkdir()
    (tmp_path / "mail.db").symlink_to(tmp_path / "disk" / "real.db")
    prepared(url := f"sqlite:///{tmp_path}/mail.db")
    (folder := tmp_path / "backups").mkdir()
    arguments = [job, folder / "mail.backup"] if job == "backup" else [job]
    steps = mishaps.run(url, *arguments).steps
    before = assert_whole(url, set())

    assert mishaps.run(url, *arguments, kill_at=steps - (5 if job == "backup" else 200)) == KILLED

    assert (assert_whole(url, set()), len(list(tmp_path.rglob(".*.unfinished")))) == (before, 1)
    monkeypatch.setenv("SPAMFILTER_DATABASE", url)
    with scratch_folder(folder / "running") as running:
        (running / "draft").touch()
        run("nightly", "--backup-folder", folder)
        assert list(tmp_path.rglob(".*.unfinished")) == [running]


def test_a_repair_without_room_to_switch_leaves_the_store_and_no_copy(small_disk, monkeypatch):
    acknowledged = prepared(url := f"sqlite:///{small_disk}/mail.db")
    zero(file := small_disk / "mail.db", pages_of(file, "sender_rules"))  # A copy is to be kept.
    damaged, fill_new_store = file.read_bytes(), Rebuild.fill

    def and_the_disk(*arguments, **options):
        fill_new_store(*arguments, **options)
        fill_up(small_disk, len(damaged) // 2)

    monkeypatch.setenv("SPAMFILTER_DATABASE", url)
    with monkeypatch.context() as patch:
        patch.setattr(Rebuild, "fill", and_the_disk)
        assert "Free some space" in run("repair", status=1).stderr

    left = {each.name for each in small_disk.iterdir() if each.stat().st_size}
    assert (left, file.read_bytes() == damaged) == ({"filler", "mail.db"}, True)
    (small_disk / "filler").unlink()
    run("repair", "--delete-damaged")
    assert_whole(url, acknowledged)


def test_a_repair_without_room_leaves_the_store_and_the_disk_as_they_were(small_disk):
    acknowledged = prepared(url := f"sqlite:///{small_disk}/mail.db")
    size = (small_disk / "mail.db").stat().st_size
    fill_up(small_disk, size // 2)

    ending = mishaps.run(url, "repair")

    assert (ending.status, "Free some space" in ending.output) == (1, True)
    assert {file.name for file in small_disk.iterdir() if file.stat().st_size} == {
        "filler",
        "mail.db",
    }
    assert_whole(url, acknowledged)
