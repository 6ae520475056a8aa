import math
import re

import pytest

from spamfilter.terms import Engine
from tests.support.command_line import run, run_apart, run_json
from tests.support.made_up import message


def test_classify_answers_in_input_order_and_stores_nothing(trained, corpus, new_spam):
    ham = corpus / "ham" / "ham1.eml"

    results = run_json("classify", new_spam, ham)

    assert [(r["source"], r["verdict"]) for r in results] == [
        (str(new_spam), "spam"),
        (str(ham), "ham"),
    ]
    assert results[0]["probability"] == pytest.approx(1 / (1 + math.exp(-results[0]["score"])))
    assert run_json("stats")[0]["messages"] == 60


@pytest.mark.parametrize("engine", Engine)
def test_explain_adds_up_to_the_score_of_classify(trained, new_spam, engine):
    (why,) = run_json("explain", new_spam, "--engine", engine)
    (result,) = run_json("classify", new_spam, "--engine", engine)

    assert why["score"] == result["score"]
    assert why["prior"] + sum(t["evidence"] for t in why["tokens"]) == pytest.approx(why["score"])
    assert {"token": "rarity", "field": "body", "count": 1, "evidence": 0} in why["tokens"]


def test_the_table_of_explain_adds_up_too(trained, new_spam):
    *parts, score = map(float, re.findall(r"(?m)^ *([+-][\d.]+) ", run("explain", new_spam).stdout))

    assert len(parts) > 5
    assert sum(parts) == pytest.approx(score, abs=0.01)


def test_an_empty_store_is_unsure_and_says_why(new_spam):
    (why,) = run_json("explain", new_spam)

    assert (why["verdict"], math.isfinite(why["score"])) == ("unsure", True)
    assert "label at least 5 more spam" in why["note"]


def test_a_file_name_cannot_steer_the_terminal(tmp_path):
    file = tmp_path / "a\x1b[2Jb.eml"
    file.write_bytes(message("ham", 1))

    assert "a\\x1b[2Jb.eml" in run("classify", file).stdout


def test_one_message_loads_no_heavy_library(trained, new_spam):
    report = run_apart("classify", new_spam, python_options=["-X", "importtime"]).stderr.decode()

    loaded = {line.rpartition("|")[2].strip() for line in report.splitlines()}
    assert "numpy" in loaded
    assert not loaded & {"sklearn", "scipy", "pandas", "matplotlib", "nltk", "alembic", "flask"}
