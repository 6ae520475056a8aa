import pytest

from spamfilter.config import load_config
from tests.support.command_line import run, run_json


def test_switching_the_engine_needs_no_retrain(trained, new_spam):
    textbook = run_json("classify", new_spam, "--engine", "bernoulli")

    run("settings", "Engine", "Bernoulli")

    assert run("settings", "engine").stdout == "bernoulli\n"
    assert run_json("classify", new_spam) == textbook
    assert run_json("reclassify") == [{"rescored": 60, "changed": 0}]


@pytest.mark.parametrize(
    ("name", "value", "remedy"),
    [
        ("colour", "blue", "Use one of: engine"),
        ("engine", "magic", "'multinomial'"),
        ("alpha", "-1", "greater than"),
        ("spam_cutoff", "nan", "finite"),
        ("alpha", "1,000", "such as 0.95"),
        ("ham_cutoff", "0.999", "must not be above spam_cutoff"),
    ],
)
def test_a_bad_setting_names_the_remedy_and_changes_nothing(name, value, remedy):
    before = run("settings").stdout

    assert remedy in run("settings", name, value, status=1).stderr
    assert run("settings").stdout == before


@pytest.mark.parametrize(
    ("text", "remedy"),
    [("databse = 'x'", "Use one of"), ("workers = 0", "Correct it in"), ("= =", "Correct or")],
)
def test_a_bad_config_file_names_the_remedy(home, text, remedy):
    home.mkdir()
    (home / "config.toml").write_text(text)

    assert remedy in run("stats", status=1).stderr


@pytest.mark.parametrize("typed", ["0.975", "0,975", ".975", "97.5%", " 97,5 % "])
def test_a_cutoff_may_be_typed_as_people_write_it(typed):
    run("settings", "spam-cutoff", typed)

    assert run("settings", "spam_cutoff").stdout == "0.975\n"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_config_file_may_begin_with_a_byte_order_mark(home, encoding):
    home.mkdir()
    (home / "config.toml").write_text("workers = 3 # café\r\n", encoding)
    assert load_config().workers == 3


def test_a_config_file_in_an_older_encoding_is_refused_with_the_cause(home):
    home.mkdir()
    (home / "config.toml").write_text("workers = 3 # café\n", "cp1252")
    assert "Save it as UTF-8" in run("stats", status=1).stderr
