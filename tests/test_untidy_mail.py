"""Padded spam and few labels, through the doors."""

import pytest

from spamfilter.app.inbox import lists
from spamfilter.app.messages.add import add_mail
from spamfilter.app.scoring.classifier import classify
from spamfilter.app.scoring.explanation import DISCOUNTED, explain
from spamfilter.app.scoring.score import MAYBE_PADDED
from spamfilter.bayes import padding
from spamfilter.importers import Mail
from spamfilter.spamd.bodies import _report
from tests.support.command_line import run, run_json
from tests.support.made_up import message
from tests.support.steps import reclassify_account, train_on

GOOD_WORDS = " ".join(f"topic{number}" for number in range(200))
PADDED = message("spam", 500, GOOD_WORDS)


def mail(label, numbers, extra=""):
    return [Mail("test", message(label, number, extra), label) for number in range(numbers)]


def test_padding_is_a_named_term_and_a_sentence_at_every_door(account, client, monkeypatch):
    train_on(account, mail("ham", 470, GOOD_WORDS) + mail("spam", 100))
    [stored] = add_mail(account, [Mail("test", PADDED)]).ids

    [why] = run_json("explain", "-", given=PADDED)
    assert (why["verdict"], why["note"]) == ("spam", DISCOUNTED)
    assert why["score"] - why["discount"] < 0 < why["lift"]
    assert why["prior"] + sum(t["evidence"] for t in why["tokens"]) == pytest.approx(why["score"])
    report = "\n".join(_report(explain(account, PADDED), 5.0, is_fallback=False))
    for text in (
        run("explain", "-", given=PADDED).stdout,
        report,
        client.get(f"/messages/{stored}").text,
    ):
        assert DISCOUNTED in text
        assert "padding discounted" in text.lower()
        assert "lift for rare spam" in text.lower()
    assert reclassify_account(account).changed == 0
    assert lists.row(account, stored).score == pytest.approx(why["score"])

    quoting = message("ham", 500, GOOD_WORDS) + b"> " + message("spam", 1).splitlines()[-1]
    assert classify(account, quoting).verdict == "ham"

    monkeypatch.setattr(padding, "PADDED_CONTRAST", 1000)
    suspect = classify(account, PADDED)
    assert (suspect.verdict, suspect.note) == ("unsure", MAYBE_PADDED)
    assert suspect.probability < 0.2


@pytest.mark.parametrize(("plenty", "scarce"), [("ham", "spam"), ("spam", "ham")])
def test_with_one_class_scarce_its_like_comes_first(account, client, plenty, scarce):
    train_on(account, mail(plenty, 30) + mail(scarce, 1))
    wanted = add_mail(account, [Mail("test", message(scarce, 100 + n)) for n in range(4)]).ids
    add_mail(account, [Mail("test", message(plenty, 100 + n)) for n in range(9)])

    assert {row.id for row in lists.page(account, "unsure").rows[:4]} == set(wanted)
    assert f"Most like {scarce.replace('ham', 'good mail')} first" in client.get("/").text
    advice = run("import", "-", given=message(plenty, 200)).stderr.splitlines()
    assert advice[0].endswith(f"most like {scarce}:")
    assert all(f"| {scarce}" in line for line in advice[1:5])
