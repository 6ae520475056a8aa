"""The manual's length, links and tables of settings, and its recipes as printed."""

import io
import json
import os
import re
import shlex
import subprocess
import sys
import tarfile
from dataclasses import fields
from pathlib import Path

import pytest

from spamfilter.app.accounts.settings import Settings
from spamfilter.app.scoring import score
from spamfilter.config import Config
from tests.support.command_line import run, run_json
from tests.support.made_up import labelled_mail, message
from tests.support.recipes import DEPLOY, ROOT, blocks, deployed, recipe
from tests.support.spamd_client import daemon

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
CHANGELOG = ROOT / "CHANGELOG.md"
START, RUNNING = "getting-started.md", "keeping-it-running.md"
MAX_WORDS = 19_000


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


def test_the_manual_can_be_read_in_about_an_hour():
    assert sum(len(page.read_text().split()) for page in PAGES) <= MAX_WORDS


@pytest.mark.parametrize("page", [*PAGES, CHANGELOG], ids=lambda page: page.name)
def test_every_link_leads_to_a_file_and_a_heading(page):
    broken = [
        (file.name, anchor)
        for file, anchor in links(page)
        if not file.exists() or (anchor and anchor not in anchors(file))
    ]
    assert broken == []


def test_the_readme_links_to_every_page():
    assert {*PAGES[1:], CHANGELOG} <= {file for file, _ in links(PAGES[0])}


def test_every_page_that_the_code_or_a_recipe_names_exists():
    files = [
        *ROOT.glob("spamfilter/**/*.py"),
        *ROOT.glob("templates/**/*.html"),
        *DEPLOY.rglob("*"),
    ]
    text = "".join(file.read_text() for file in files if file.is_file())
    named = {ROOT / name for name in re.findall(r"docs/[\w-]+\.md", text)}
    assert named and named <= set(PAGES)


def test_the_changelog_and_the_manual_give_this_version():
    version = run("--version").stdout.split()[-1]
    assert re.search(r"(?m)^## (\d.*)", CHANGELOG.read_text())[1] == version
    assert f"spamfilter {version}\n" in recipe("X-Spam-Checker-Version")


def test_the_formula_has_every_term_of_the_score():
    page, source = "how-a-score-is-made.md", Path(score.__file__).read_text()
    parts = set(re.findall(r"[a-z]+", recipe("score =", page))) - {"score", "prior"}
    assert len(parts) == len(set(re.findall(r"scores\.add\((\w+)", source)))
    table = prose(ROOT / "docs" / page).partition("\n## ")[0]
    assert set(re.findall(r"(?m)^\| ([a-z]+) ", table)) == parts


@pytest.mark.parametrize(("owner", "model"), [("An account", Settings), ("The site", Config)])
def test_the_table_of_settings_names_every_setting_and_no_other(owner, model):
    section = prose(ROOT / "docs" / "reference.md").partition(f"### {owner}'s settings")[2]
    cells = re.findall(r"(?m)^\|([^|]+)\|", section.partition("\n#")[0])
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
        printed += run(*shlex.split(command, comments=True)[1:], given=given).stdout
    return printed


def test_learning_from_files_and_the_steps_after_an_upgrade(maildir):
    Path("message.eml").write_bytes(message("spam", 500))

    assert "message.eml: spam" in follow("--dry-run")
    assert "verdicts are up to date" in follow("retrain --all", CHANGELOG)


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


def test_importing(maildir):
    Path("Junk.mbox").write_bytes(b"From - Sat May  3 10:00:00 2025\n" + message("spam", 500))
    Path("saved").mkdir()
    Path("saved/a.eml").write_bytes(message("ham", 501))
    Path("messages.csv").write_text("label,text\nspam,win a prize\nham,see you at noon\n")
    Path("old.eml").write_bytes(message("ham", 502))
    with tarfile.open("old-mail.tar.gz", "w:gz") as archive:
        archive.add("old.eml")

    follow("messages.csv", "importing.md")

    (stats,) = run_json("stats")
    assert (stats["spam"], stats["ham"], stats["messages"]) == (12, 12, 25)


def test_the_nightly_job_repairs_backups_and_deletes(maildir, monkeypatch):
    run("train", "Maildir")
    run("import", "-", given=f"Date: 1 May 2001 10:00 +0000\nSubject: old\n\n{maildir}")
    follow("spamfilter report", RUNNING)
    follow("spamfilter repair", RUNNING)

    backup, restore = recipe("restore", RUNNING).replace("/srv/backups/", "").splitlines()
    run(*backup.split()[1:])
    variable, _program, *arguments = restore.replace("/var/lib", str(maildir)).split()
    monkeypatch.setenv(*variable.split("="))
    run(*arguments)
    assert run_json("stats")[0]["messages"] == 21

    follow("--older-than", RUNNING)
    assert run_json("stats")[0]["messages"] < 21
    assert "90" in run("settings", "retention_days").stdout


def test_evaluating_and_the_gaussian_command(maildir):
    run("train", "Maildir")
    rows = (f"{11 + n % 2 + n / 50},{500 + 300 * (n % 2) + 7 * n},{n % 2}\n" for n in range(20))
    Path("wine.csv").write_text("alcohol,proline,cultivar\n" + "".join(rows))

    assert "adaptive" in follow("evaluate", "how-a-score-is-made.md")
    assert Path("evaluation.html").exists()
    assert "0.101" in follow("--predict", "gaussian.md")


def test_the_python_example_and_the_setting_for_trusted_servers(maildir, home, capsys):
    exec(recipe("SpamFilter.open", "reference.md"), {})
    assert capsys.readouterr().out.startswith("unsure 0.")

    home.mkdir(exist_ok=True)
    (home / "config.toml").write_text(recipe("trusted_authserv", "sorting-mail.md"))
    assert "mx.example.net" in run("senders", "status").stdout


def test_the_call_of_the_api(need_program, maildir):
    need_program("curl")
    Path("message.eml").write_bytes(message("spam", 500))
    run("train", "Maildir")
    path = {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}", "no_proxy": "*"}

    with daemon("--port", 0, server="serve") as (_, announced):
        address = re.search(r"127\.0\.0\.1:\d+", announced)[0]
        script = recipe("curl", "reference.md").replace("127.0.0.1:8025", address)
        answer = subprocess.check_output(["sh", "-ec", script], env=os.environ | path)

    assert json.loads(answer)["verdict"] == "spam"


def test_the_steps_for_a_service_agree_with_its_units():
    """They make a user and start services, so they cannot be run here."""
    (steps,) = (block for block in blocks(RUNNING, "sh") if "useradd" in block)
    user, variable, program = re.search(r"sudo -u (\S+) (\S+) (\S+)'", steps).groups()
    units = re.findall(r"enable --now (\S+)", steps)

    assert sorted(units) == sorted(unit.stem for unit in DEPLOY.glob("*.service"))
    for unit in units:
        for line in (f"User={user}\n", f"Environment={variable}\n", f"ExecStart={program} "):
            assert line in deployed(f"{unit}.service")


def test_nginx_sets_every_header_that_a_trusted_proxy_is_believed_for():
    names = re.findall(r"proxy_set_header X-Forwarded-(\w+)", deployed("nginx.conf"))
    assert sorted(names) == ["For", "Host", "Prefix", "Proto"]
