import pytest

from tests.command_line import run, run_json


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
