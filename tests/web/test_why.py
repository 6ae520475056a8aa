from itertools import pairwise

import pytest
from selectolax.lexbor import LexborHTMLParser

from spamfilter.app.messages.add import add_mail
from spamfilter.app.scoring import classifier
from spamfilter.importers import Mail
from spamfilter.terms import Engine
from spamfilter.web.why import Why
from tests.support.forms import text_of
from tests.support.made_up import labelled_mail, message
from tests.support.steps import train_on

pytestmark = pytest.mark.usefixtures("trained")


@pytest.fixture
def labels_of_each_class():
    return 6


def test_every_engines_chart_and_fractions_add_up(account):
    raw = message("spam", 40, "agenda lunch unheard")
    for engine in Engine:
        why = Why(account, raw, engine)
        steps = why.steps()
        assert (steps[0].start, steps[0].end) == (0, why.explanation.prior)
        assert all(one.end == following.start for one, following in pairwise(steps))
        score = classifier.classify(account, raw, engine).score
        assert steps[-1].end == pytest.approx(score)
        assert why.by_engine[engine].score == score
        for working in why.workings(why.explanation.tokens):
            for observed, alpha, total, outcomes, likelihood in (working.spam, working.ham):
                assert (observed + alpha) / (total + alpha * outcomes) == pytest.approx(likelihood)


def test_the_adaptive_parts_follow_the_documented_formula(client, account):
    train_on(account, [Mail("m", message("spam", 50 + n), "spam") for n in range(10)])
    raw = message("spam", 40, "agenda lunch unheard")
    why = Why(account, raw)
    everything = why.workings(why.explanation.tokens)
    learned = [working for working in everything if working.is_learned]
    weights = [min(0.1 + abs(working.log_ratio), 5.1) for working in learned]
    mass = sum(weights) + len(everything) - len(learned) + 25 + 100 * 6 / (6 + 150)
    confidence = 1 - 0.65 * 10 / 24 / (1 + (6 / 400) ** 2)  # and too few labels to calibrate

    assert [working.token.evidence - working.correction for working in learned] == pytest.approx(
        [confidence * 7.3 * w * k.log_ratio / mass for w, k in zip(weights, learned, strict=True)]
    )
    assert any(working.correction for working in learned)
    assert "cut to 73%" in text_of(client.post("/check", data={"text": raw.decode()}), "#why")


def test_the_page_fills_in_the_numbers(client, account):
    seen_in = sum(b"prize" in mail.raw.partition(b"\n\n")[2] for mail in labelled_mail(6))
    [stored] = add_mail(account, [Mail("test", b"\nprize")]).ids
    page = LexborHTMLParser(client.get(f"/messages/{stored}?engine=bernoulli&view=tokens").text)
    workings = {each.css_first(".token").text(): each for each in page.css(".tokens .working")}
    working = workings["prize"]
    text = " ".join(working.text().split())
    assert f"= {seen_in} + 1 over 6 + 1 × 2 = {(seen_in + 1) / 8:.3g}" in text
    assert "= 0 + 1 over 6 + 1 × 2 = 0.125" in text
    assert [link.text() for link in page.css(".engines a")] == list(Engine)


def test_words_are_tinted_and_the_text_stays_whole(client):
    text = "A PRIZE <b>&amp;</b>  at the\nMeeting, unheard"
    page = LexborHTMLParser(
        client.post("/check", data={"text": text, "engine": "multinomial"}).text
    )
    assert page.css_first(".text").text() == text
    assert [word.text() for word in page.css(".text mark.spam")] == ["PRIZE"]
    assert [word.text() for word in page.css(".text mark.ham")] == ["Meeting"]
