"""The manual's links and its table of settings, and the commands of its first pages as printed."""

import io
import re
import shlex
import tarfile
from dataclasses import fields
from pathlib import Path

import pytest

from spamfilter.app.accounts.settings import Settings
from spamfilter.config import Config
from tests.support.command_line import run, run_json
from tests.support.made_up import labelled_mail, message
from tests.support.recipes import ROOT, recipe

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
START = "getting-started.md"


def prose(page):
    return re.sub(r"(?ms)^```.*?^```", "", page.read_text())


def links(page):
    """Each link within the project, as its file and its anchor."""
    for target in re.findall(r"\]\((?!https?:)([^)]+)\)", prose(page)):
        name, _, anchor = target.partition("#")
        yield (page.parent / name).resolve() if name else page, anchor


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.+)", prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_to_a_file_and_a_heading(page):
    broken = [
        (file.name, anchor)
        for file, anchor in links(page)
        if not file.is_file() or (anchor and anchor not in anchors(file))
    ]
    assert broken == []


def test_the_readme_links_to_every_page():
    assert set(PAGES[1:]) <= {file for file, _ in links(PAGES[0])}


@pytest.mark.parametrize(("owner", "model"), [("account", Settings), ("site", Config)])
def test_the_table_of_settings_names_every_setting_and_no_other(owner, model):
    cells = re.findall(rf"(?m)^\|([^|]+)\| {owner} \|", prose(ROOT / "docs" / "settings.md"))
    names = [field.name for field in fields(model)]
    assert sorted(re.findall(r"`(\w+)`", "".join(cells))) == sorted(names)


@pytest.fixture
def maildir(tmp_path, monkeypatch):
    """Alice's Maildir, in the working folder, with ten spam in Junk and ten good messages."""
    monkeypatch.chdir(tmp_path)
    for number, mail in enumerate(labelled_mail(10)):
        folder = Path("Maildir", ".Junk" if mail.label == "spam" else "", "cur")
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"{number}.host:2,S").write_bytes(mail.raw)
    return tmp_path


def follow(words, page=START):
    """Run a recipe, doing the shell's part here, and return what it printed."""
    printed = ""
    for line in recipe(words, page).replace("~/", "").splitlines():
        source, _, command = line.rpartition(" | ")
        command, _, file = command.partition(" < ")
        given = Path(file).read_bytes() if file else None
        if source:
            assert source.startswith("sudo tar -c ")
            with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w") as archive:
                archive.add(source.split()[-1])
            given = packed.getvalue()
        printed += run(*shlex.split(command)[1:], given=given).stdout
    return printed


def test_learning_from_files_and_the_steps_after_an_upgrade(maildir):
    Path("message.eml").write_bytes(message("spam", 500))

    assert "message.eml: spam" in follow("--dry-run")
    assert "verdicts are up to date" in follow("retrain --all", "upgrading.md")


def test_setting_up_a_mail_server_and_bringing_the_old_filters_lists(maildir):
    Path("user_prefs").write_text("required_score 5\nblocklist_from *@pest.example\n")
    Path("allowed.map").write_text("# partners\nexample.com\nann@example.net\n")

    follow("account add")
    assert "10 spam and 10 good messages are labelled" in follow("sudo tar")
    follow("user_prefs")

    def verdict(raw):
        (result,) = run_json("--account", "alice@example.org", "classify", "-", given=raw)
        return result["verdict"]

    assert verdict("From: a@pest.example\n\nhello") == "spam"
    assert verdict("From: a@example.com\n\nhello") == "ham"
    assert verdict("From: a@example.com\n\n" + recipe("GTUBE-STANDARD", START)) == "spam"
