"""Each file in cases/ stands for a kind of fault, and cases.json states its right result."""

import json

import pytest
from click.testing import CliRunner

from spamfilter.cli import main
from spamfilter.importers import read_path
from spamfilter.importers.attached import attached_to
from spamfilter.mail import identity_of
from tests.support.mime import CASES, tokens, words

STATED = json.loads((CASES / "cases.json").read_text())
ATTACHED = [case["file"] for case in STATED if "--attached" in case.get("options", ())]


def cases(relation):
    found = [(case["file"], case[relation]) for case in STATED if relation in case]
    return pytest.mark.parametrize(("name", "expected"), found)


def read(name):
    entries = read_path(CASES / name)
    (entry,) = attached_to(entries) if name in ATTACHED else entries
    return entry.raw


@cases("same_message_as")
def test_it_is_the_same_message(name, expected):
    assert identity_of(read(name)) == identity_of(read(expected))
    assert tokens(read(name)) == tokens(read(expected))


@cases("same_words_as")
def test_it_has_the_same_words(name, expected):
    assert words(read(name)) == words(read(expected)) != {}


@cases("has_words_of")
def test_it_loses_no_word(name, expected):
    assert words(read(name)).keys() >= words(read(expected)).keys()


@cases("shares_body_words_with")
def test_it_shares_words(name, expected):
    assert words(read(name), ["body"]).keys() & words(read(expected), ["body"]).keys()


@cases("has_tokens")
def test_it_has_these_tokens(name, expected):
    assert tokens(read(name)).keys() >= set(expected)


@cases("lacks_tokens")
def test_it_lacks_these_tokens(name, expected):
    assert tokens(read(name)).keys().isdisjoint(expected)


@cases("max_body_words")
def test_it_has_few_words(name, expected):
    assert len(words(read(name), ["body"])) <= expected


@cases("messages")
def test_its_messages_are_learned(name, expected):
    run = CliRunner().invoke
    assert run(main, ["train", "--spam", str(CASES / name)]).exit_code == 0
    stats = json.loads(run(main, ["stats", "--json"]).stdout)
    assert stats["spam"] == expected
    assert stats["tokens"] > 0


def test_the_plain_case_has_just_the_words_that_it_shows():
    body = "claim your cheap loan today before the offer closes"
    subject = ["subject:your", "subject:loan", "subject:offer"]
    assert words(read("plain-en.eml")) == dict.fromkeys(body.split() + subject, 1)
