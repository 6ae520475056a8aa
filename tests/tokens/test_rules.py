import pytest

from spamfilter.mail import from_text
from spamfilter.tokens import field_of
from spamfilter.tokens.subject_tags import without_tags
from tests.support.mime import html, mail, tokens


def of_field(raw, field):
    return {token.removeprefix(f"{field}:") for token in tokens(raw) if field_of(token) == field}


def numbered_words(count):
    return mail(" ".join(f"w{number}" for number in range(count)))


@pytest.mark.parametrize("length", [2, 149, 150, 151, 199])
def test_a_short_body_has_each_pair_once(length):
    found = tokens(numbered_words(length))
    pairs = {token: count for token, count in found.items() if field_of(token) == "pair"}
    assert pairs == {f"w{number} w{number + 1}": 1 for number in range(length - 1)}


def test_a_long_body_keeps_every_word_but_only_the_pairs_at_its_ends():
    raw = numbered_words(1000)
    pairs = of_field(raw, "pair")
    assert len(of_field(raw, "body")) == 1000
    assert {"w148 w149", "w950 w951", "w998 w999"} <= pairs
    assert len(pairs) == 149 + 49


def test_first_and_last_words_are_tokens_of_their_own():
    raw = mail("Dear friend a b c d e f g kind regards", "Subject: Re: your order\n")
    assert of_field(raw, "start") == {"dear", "friend", "a", "b", "c"}
    assert of_field(raw, "end") == {"e", "f", "g", "kind", "regards"}
    assert (of_field(raw, "subject-start"), of_field(raw, "subject-end")) == ({"re"}, {"order"})
    assert of_field(raw, "subject-pair") == {"re your", "your order"}


@pytest.mark.parametrize(
    ("text", "shapes", "capitals"),
    [
        ("WIN $500! Call now", {"A", "$999!"}, {"win"}),
        ("СКИДКА ٥٠% Привет, друг", {"A", "99%", "Aa,"}, {"скидка"}),
        ("免费！发票", {"a！a"}, set()),
        ("यह हिन्दी है", set(), set()),
        ("I " + "!" * 500, {"A", "!" * 12}, set()),
    ],
)
def test_case_digits_and_punctuation_count_in_any_script(text, shapes, capitals):
    assert of_field(mail(text), "shape") == shapes
    assert of_field(mail(text), "capitals") == capitals
    assert of_field(mail("", f"Subject: {text}\n"), "subject-shape") == shapes


def test_plain_texts_with_no_word_in_common_share_no_token():
    assert not tokens(from_text("See you soon")).keys() & tokens(from_text("Bis bald dann")).keys()


def test_addresses_are_whole_tokens():
    raw = b"From: Ann <Ann@Example.org>\nTo: Me <me+shop@example.net>\nCc: bo@example.com\n\nHi"
    assert of_field(raw, "from") == {"ann", "example", "org", "ann@example.org", "@example.org"}
    assert of_field(raw, "to") == {"me+shop@example.net", "bo@example.com"}


def test_the_layout_leaves_out_fields_added_on_the_way():
    raw = b"Delivered-To: a@b.example\nDate: today\nX-Scanned: yes\nFrom: c@d.example\n\nHi"
    assert of_field(raw, "header") == {"date", "from", "date from"}


@pytest.mark.parametrize("breaker", ["=0A", "=0D", "=00", "=C2=85", "=E2=80=A8"])
def test_no_token_holds_a_line_break_or_nul(breaker):
    value = f"=?utf-8?q?A{breaker}B!{breaker}@x{breaker}.example?="
    names = ("From", "To", "Subject", "Reply-To", "X-Mailer")
    head = "".join(f"{name}: <{value}>\n" for name in names)
    found = tokens(mail(value, f"{head}Content-Transfer-Encoding: quoted-printable\n"))
    assert found
    assert all(token.isprintable() for token in found)


@pytest.mark.parametrize(
    "tag",
    [
        *("***SPAM*** (7.3)", "[SPAM] [score: 7.3]", "[Spam score=7.3 required=5]", "[SPAM][7.3]"),
        *("[SPAM Score/Req: 7.3/5.0]", "SPAM(7.3):", "[SA 7.3]", "[Score 7.3]", "*** SPAM *** 7.3"),
        *("*SPAM 7.3*", "[SPAM hits=7.3]", "[SPAM? 95% probability]", "[SPAM score +7.3]"),
        *("[Spam: 7,3 Punkte]", "**SPAM 12 points**", "[SPAM (7.3 points)]", "[PMX:####]"),
    ],
)
def test_a_tag_with_a_score_is_dropped_and_the_subjects_own_numbers_stay(tag):
    subject = "Subject: 50% off release 2.1 [3/4]\n"
    assert tokens(mail(headers=subject.replace(" ", f" {tag} ", 1))) == tokens(
        mail(headers=subject)
    )


@pytest.mark.parametrize(
    ("tag", "subject"),
    [
        *(("[EXTERNAL]", own) for own in ("3.1 is out", "[1/3] patch", "(2) new", "Rating: 5")),
        *(("[SPAM]", own) for own in ("Level 2 support", "Points: 5000", "Score 50% off")),
        ("", "[SA 101] homework"),
    ],
)
def test_a_tag_takes_none_of_the_subjects_own_words(tag, subject):
    assert without_tags(f"{tag} {subject}".strip()).strip() == subject


@pytest.mark.parametrize(
    ("address", "text", "misleads"),
    [
        ("https://xn--e1afmkfd.xn--p1ai/", "пример.рф", False),
        ("https://пример.рф/", "xn--e1afmkfd.xn--p1ai", False),
        ("https://shop.xn--bcher-kva.de/", "www.Bücher.de", False),
        ("https://xn--p1b6ci4b4b3a.xn--h2brj9c/", "उदाहरण.भारत", False),
        ("https://example.com/", "请访问example.com了解", False),
        ("https://xn--bcher-kva.de/", "bucher.de", True),
        ("https://example.com/", "пример.рф", True),
    ],
)
def test_a_link_to_an_international_domain_misleads_only_if_it_is_another(address, text, misleads):
    found = tokens(html(f'<a href="{address}">{text}</a>'))
    assert ("link:names-another-domain" in found) == misleads
