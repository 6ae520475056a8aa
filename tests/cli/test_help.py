import re

import click
import pytest

from spamfilter.cli import main
from spamfilter.cli.commands import COMMANDS, TASKS
from tests.support.command_line import run, run_apart


def groups(group=main, path=()):
    yield path
    context = click.Context(group)
    for name in group.list_commands(context):
        if isinstance(command := group.get_command(context, name), click.Group):
            yield from groups(command, (*path, name))


def test_help_gives_each_command_one_whole_line_under_its_task():
    text = run("--help").stdout

    listed = re.findall(r"^  ([a-z]+)  +[A-Z].*[^.]\.$", text, re.MULTILINE)
    assert listed == list(COMMANDS) == [name for task in TASKS for name in task.commands]
    assert "\nEveryday use:\n  serve " in text
    assert max(map(len, text.splitlines())) <= 80


@pytest.mark.parametrize(
    "names", [("nightly", "retrain", "reclassify"), ("doctor", "check", "repair")]
)
def test_one_sentence_tells_similar_commands_apart(names):
    sentences = run("--help").stdout.split(".")
    assert any(all(f"`{name}`" in sentence for name in names) for sentence in sentences)


def test_no_group_cuts_off_a_description():
    paths = list(groups())

    assert ("account", "address") in paths
    assert [path for path in paths if re.search(r"\w\.\.\.$", run(*path, "-h").stdout, re.M)] == []


def test_help_loads_no_command():
    report = run_apart("--help", python_options=["-X", "importtime"]).stderr.decode()

    loaded = {line.rpartition("|")[2].strip() for line in report.splitlines()}
    assert "click" in loaded
    assert not loaded & {"numpy", "sqlalchemy", "flask"}
