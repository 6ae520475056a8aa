import stat

import pytest

from spamfilter.app import parallel
from tests.support.command_line import run, run_json
from tests.support.made_up import message, write_corpus


def totals():
    stats = run_json("stats")[0]
    return stats["messages"], stats["spam"], stats["ham"]


def test_train_sums_up_in_one_line_and_a_repeat_changes_nothing(corpus):
    assert run("train", corpus).stdout == "Learned 30 spam and 30 ham; retrained.\n"
    assert "60 known already" in run("train", corpus).stdout
    assert totals() == (60, 30, 30)


def test_a_dry_run_stores_nothing(corpus, home):
    assert "Would learn 30 spam and 30 ham" in run("train", corpus, "--dry-run").stdout
    assert not home.exists()


def test_a_corpus_never_replaces_the_label_of_a_person(corpus):
    run("train", "--ham", corpus / "spam" / "spam3.eml")

    assert "kept your own label on 1" in run("train", corpus).stdout
    assert totals() == (60, 29, 31)


def test_import_label_forget_and_delete_one_message(trained, new_spam):
    run("import", new_spam)
    assert totals() == (61, 30, 30)
    assert "retrained" not in run("train", "--spam", "-", given=new_spam.read_bytes()).stdout
    assert totals() == (61, 31, 30)
    run("forget", new_spam)
    assert totals() == (61, 30, 30)
    run("delete", new_spam)
    assert totals() == (60, 30, 30)
    assert new_spam.exists()


def test_a_bad_input_is_named_and_the_batch_goes_on(tmp_path, new_spam):
    result = run("import", tmp_path / "absent.eml", new_spam)

    assert "absent.eml" in result.stderr
    assert result.stdout == "Imported 1 message; 1 input skipped.\n"


@pytest.mark.parametrize("command", ["train", "import", "forget", "delete", "classify", "explain"])
def test_nothing_to_read_is_a_failure_and_no_argument_is_wrong_usage(command, tmp_path):
    assert "absent" in run(command, tmp_path / "absent", status=1).stderr
    run(command, status=2)


def test_too_few_labels_are_pointed_out():
    result = run("train", "--spam", "-", given=message("spam", 1))

    assert "4 more spam and 5 more ham" in result.stderr


def test_a_new_store_passes_check_and_is_for_its_owner_alone(home):
    run("check")

    assert stat.S_IMODE(home.stat().st_mode) == 0o700
    assert stat.S_IMODE((home / "spamfilter.db").stat().st_mode) == 0o600


def test_an_unknown_account_is_not_made_by_a_slip_of_the_finger():
    assert "spamfilter account add" in run("--account", "wrok", "stats", status=1).stderr


def test_many_paths_after_one_flag_are_explained_and_nothing_is_learned(corpus, home):
    result = run("train", "--spam", *(corpus / "spam").iterdir(), status=1)

    assert "repeat the flag, or give the folder" in result.stderr
    assert not home.exists()


@pytest.mark.parametrize(("outer", "inner"), [("ham", "spam"), ("spam", "ham")])
def test_a_folder_inside_another_keeps_its_own_flag(corpus, outer, inner):
    result = run("train", f"--{outer}", corpus, f"--{inner}", corpus / inner)

    assert result.stdout == "Learned 30 spam and 30 ham; retrained.\n"


def test_no_command_leaves_a_stored_verdict_behind(tmp_path, corpus, new_spam):
    def stored_verdicts():
        run("export", "verdicts", tmp_path / "verdicts.csv")
        return (tmp_path / "verdicts.csv").read_text()

    run("import", write_corpus(tmp_path / "unlabelled", 5, start=100))
    for command in (
        ["train", corpus],
        ["train", "--ham", new_spam],
        ["retrain"],
        ["forget", corpus / "ham" / "ham1.eml"],
        ["delete", new_spam],
        ["forget", corpus / "spam"],
    ):
        run(*command)
        before = stored_verdicts()
        assert run_json("reclassify")[0]["changed"] == 0
        assert stored_verdicts() == before


def test_train_works_from_a_folder_that_workers_cannot_enter(tmp_path, monkeypatch):
    monkeypatch.setattr(parallel, "CHUNK_MESSAGES", 1)
    monkeypatch.setenv("SPAMFILTER_WORKERS", "2")
    for name in ("spam", "gone"):
        (tmp_path / name).mkdir()
    for number in range(6):
        (tmp_path / "spam" / f"{number}.eml").write_bytes(message("spam", number))
    monkeypatch.chdir(tmp_path / "gone")
    (tmp_path / "gone").rmdir()  # Root may enter any folder that is there.

    assert "6 spam" in run("train", "--spam", tmp_path / "spam").stdout
