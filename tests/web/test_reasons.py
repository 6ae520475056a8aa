"""The reasons above the sum: things that a person can find in the message, on the right side."""

import re
from pathlib import Path

import pytest
from selectolax.lexbor import LexborHTMLParser

from spamfilter.app.learning.labels import label_messages
from spamfilter.app.messages.add import add_mail
from spamfilter.app.scoring import score
from spamfilter.app.scoring.descriptions import DESCRIPTIONS, TERMS, TOKEN_FIELDS
from spamfilter.app.scoring.explanation import Explanation, NamedTerm, TokenEvidence
from spamfilter.app.scoring.senders import Trust
from spamfilter.app.senders.rules import change_rules
from spamfilter.importers import Mail
from spamfilter.spamd import bodies
from spamfilter.terms import Label
from spamfilter.tokens import Tokenizer, field_of
from spamfilter.web.reasons import Reasons
from spamfilter.web.spellings import spellings
from tests.support.forms import text_of
from tests.support.senders import received


def token(text, evidence):
    return TokenEvidence(text, field_of(text), 1, evidence, *((9, 0) if evidence > 0 else (0, 9)))


def term(name, evidence):
    return NamedTerm(name, field_of(name), 1, evidence, 0, 0)


def explanation(tokens, verdict="unsure", prior_terms=None):
    return Explanation(
        verdict=verdict,
        probability=0.84,
        score=1.7,
        note=None,
        engine="adaptive",
        base_prior=0.0,
        prior_terms=prior_terms or {},
        tokens=tokens,
    )


def said(tokens, text="", **options):
    written = {"body": spellings(text, Tokenizer().word_spans(text, "body"))}
    found = Reasons(explanation(tokens, **options), dict.fromkeys(Label, 10), written).by_side()
    return {side: [f"{r.kind} {r.text}".strip() for r in its] for side, its in found.items()}


def test_an_unsure_message_has_both_sides_and_the_likelier_first():
    good = ["agenda", "lunch", "library", "minutes", "garden"]
    tokens = [*(token(word, -1) for word in good), token("prize", 0.1)]

    found = said(tokens, " ".join([*good, "PRIZE"]))

    assert list(found) == ["spam", "ham"]
    assert (found["spam"], len(found["ham"])) == (["The word “PRIZE”"], 3)
    assert list(said(tokens, "prize agenda", verdict="spam")) == ["spam"]


def test_a_side_with_no_plain_reason_names_the_part_of_the_message():
    found = said([token("shape:a.", 2), token("agenda", -1)], "agenda")

    assert found["spam"] == ["The punctuation and numbers in the text, in small ways"]


def test_only_whole_things_are_reasons():
    scraps = ["shape:a.", "url:192.0", "url:192.0.2", "received:10.1", "url:co.uk", "url:com"]
    scraps += ["example", "alex example", "track", "however", "für", "header:date from"]
    whole = ["url:192.0.2.7", "link:names-another-domain", "payment method", "payment"]
    text = "However, für alex@example.org: Payment method at http://192.0.2.7/track"

    found = said([token(t, 9) for t in scraps] + [token(t, 1) for t in whole], text, verdict="spam")

    assert found["spam"] == [
        "Links to 192.0.2.7",
        "A link names one site, but leads to another",
        "The phrase “Payment method”",
    ]


def test_a_word_is_shown_as_it_was_written():
    assert spellings("Act Immediately", [(4, 15, ["immedi"])]) == {"immedi": "Immediately"}
    assert said([token("当選", 1)], "今すぐ当選です")["spam"] == ["The word “当選”"]


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("rule:block @shop.example", "Your rule that blocks @shop.example"),
        ("rule:site block a@b.example", "The site’s rule that blocks a@b.example"),
        ("rule:GTUBE", "The GTUBE test string, which is always spam"),
    ],
)
def test_a_rule_is_named_and_is_the_only_reason(name, words):
    assert said([token("prize", 99), term(name, 10)], "prize", verdict="spam") == {"spam": [words]}


def test_every_term_and_field_has_plain_words():
    manual = (Path(__file__).parents[2] / "docs" / "how-a-score-is-made.md").read_text()
    table = manual.partition("## Fields")[2].partition("\n## ")[0]
    assert set(re.findall(r"`(.*?)`", " ".join(re.findall(r"(?m)^\|.*?\|", table)))) == {
        *TOKEN_FIELDS
    }

    names = [name for name in vars(score).values() if re.fullmatch(r"\w+:[a-z ]+", str(name))]
    assert score.ATTACHED in names
    in_prior = {name.removeprefix("prior:"): 1.0 for name in names if name.startswith("prior:")}
    terms = [term(name, 1) for name in names if not name.startswith("prior:")]
    for each in terms:
        assert said([each]) == {"spam": [TERMS[each.field]]}
    assert len(said([], prior_terms=in_prior)["spam"]) == len(in_prior) == 2
    for trust in Trust:
        assert said([term(f"sender:{trust}", -1)])["ham"] != [TERMS["sender"]]

    everything = [*terms, term("rule:GTUBE", 1), term("sender:reply", 1)]
    everything += [token(f"{field}:x", 1) for field in TOKEN_FIELDS]
    report = "\n".join(bodies._report(explanation(everything, prior_terms=in_prior), 3.0, False))
    assert report.isascii()
    assert [words for words in DESCRIPTIONS.values() if words not in report] == []


def test_a_labelled_message_under_a_rule_has_one_verdict(trained, client):
    (key,) = add_mail(trained, [Mail("m", received("a@shop.example"))]).ids
    change_rules(trained, {"@shop.example": "block"})
    assert "Your rule that blocks @shop.example" in text_of(client.get(f"/messages/{key}"), "#why")
    label_messages(trained, [key], "ham")

    page = client.get(f"/messages/{key}")

    assert text_of(page, ".standing").startswith("Labelled good")
    (note,) = LexborHTMLParser(page.text).css(".sender-notes.labelled li")
    assert "The label decides this message. Other mail is blocked by" in note.text()
    assert text_of(page, "#in-short").startswith("This is good mail because it is labelled so")
    assert "rule" not in text_of(page, "#reasons")
    assert "The four engines, on a copy with no label" in text_of(page, "#why")
