"""Past each limit, what lies within it is read and a token says so."""

import re

import pytest

from spamfilter.mail import limits, parse
from spamfilter.mail.html.simplify import simplified
from tests.support.html_tricks import HIDDEN
from tests.support.mime import html, mail, multipart, tokens


def nested(depth):
    raw = mail("beyond")
    for level in range(depth - 1):
        raw = multipart(raw, boundary=f"level{level}")
    return multipart(mail("within"), raw)


def long_field(length):
    return mail("within", f"Subject:{' beyond':>{length}}\n")


# The limit's token, the limit, and a message of a given size whose last word is "beyond".
LIMITS = {
    "field": ("header", limits.MAX_FIELD_BYTES, long_field),
    "fields": (
        "header",
        limits.MAX_FIELDS,
        lambda count: b"To: a\n" * (count - 1) + b"Subject: beyond\n\nwithin",
    ),
    "parts": (
        "parts",
        limits.MAX_PARTS,
        lambda count: multipart(*[b"\nwithin"] * (count - 1), b"\nbeyond"),
    ),
    "depth": ("depth", limits.MAX_MIME_DEPTH, nested),
    "text": (
        "text",
        limits.MAX_TEXT_CHARACTERS,
        lambda length: mail("within" + " beyond".rjust(length - 6, ".")),
    ),
    "source": (
        "text",
        limits.MAX_SOURCE_BYTES,
        lambda length: html("within <!--" + "-->beyond".rjust(length - 11, ".")),
    ),
}


def limit_tokens(found):
    return [token for token in found if token.startswith("limit:")]


@pytest.mark.parametrize("name", LIMITS)
def test_a_message_is_whole_at_the_limit_and_cut_past_it(name):
    token, limit, build = LIMITS[name]
    at, past = tokens(build(limit)), tokens(build(limit + 1))
    assert at.keys() & {"beyond", "subject:beyond"}
    assert not past.keys() & {"beyond", "subject:beyond"}
    assert "within" in past
    assert (limit_tokens(at), limit_tokens(past)) == ([], [f"limit:{token}"])


def test_the_body_is_found_past_a_header_of_very_many_lines():
    message = parse(mail("within", "To: a" + "\n b" * 50_000 + "\n"))
    assert (message.text, message.sender) == ("within", "sender@example.org")
    assert message.limits_passed == ["header"]


def test_the_search_for_boundaries_is_limited(monkeypatch):
    monkeypatch.setattr(limits, "MAX_SEARCHED_BYTES", 0)
    picture = mail("A" * limits.MAX_SOURCE_BYTES, content_type="image/png")
    message = parse(multipart(mail("within"), picture, mail("beyond")))
    assert (message.text, message.limits_passed) == ("within", ["depth"])


def test_the_headers_of_all_parts_share_one_limit():
    part = long_field(limits.MAX_FIELD_BYTES)
    found = tokens(multipart(*[part] * 40, b"\nlast"))
    assert ("within" in found, "last" in found) == (True, False)
    assert limit_tokens(found) == ["limit:parts"]


TOO_NESTED = {
    "deep": "<div>" * (limits.MAX_HTML_DEPTH + 1),
    "many tags": "<br>" * limits.MAX_HTML_TAGS,
    "end tags that close nothing": "<div></span>" * (limits.MAX_HTML_DEPTH + 1),
    "many attributes": "<p " + " ".join(f"a{n}" for n in range(10_000)) + ">",
    "behind a false comment": "<textarea><!--</textarea>" + "<div>" * 1000 + "-->",
    "behind a false end of a script": "<script></scripts><!--</script>" + "<div>" * 1000 + "-->",
    "behind a false quote": "<p a=b='>" + "<div>" * 1000 + "'>",
    "formatting outside cells": "".join(f"<table><b id={n}></table>" for n in range(1000)),
    "cells outside tables": "".join(f"<p><td><b id={n}></td></p>" for n in range(1000)),
    "many options": "<select>" + "<option selected>" * 5000,
    "behind a false style sheet": "<svg><style>" + "<div>" * 1000 + "</style>",
}


@pytest.mark.parametrize("name", TOO_NESTED)
def test_html_that_is_too_nested_shows_and_hides_what_it_did(name):
    start = "<style>.x{display:none}</style>ch<b>eap</b><p>lo&#97;n</p><i class=x>unseen</i>"
    end = "</select></svg><div style='font-size:0'>unseen</div><font color=white>unseen</font>today"
    message = parse(raw := html(start + TOO_NESTED[name] + end))
    assert "unseen" not in message.text
    assert message.text.split()[:2] == ["cheap", "loan"]
    assert message.text.endswith("today")
    assert message.html is None
    assert limit_tokens(tokens(raw)) == ["limit:html"]


def test_a_long_flat_newsletter_is_not_too_nested():
    row = "<tr><td><p>Item<br><font size=2><a href='https://example.org/'>more</a>"
    assert parse(html(f"<table>{row * 1000}</table>")).limits_passed == []


def test_links_are_limited():
    raw = html("<a href='//example.org'>a</a>" * (limits.MAX_LINKS + 1))
    assert len(parse(raw).links) == limits.MAX_LINKS


TOO_MUCH_STYLE = {
    "long": "/**/" * limits.MAX_CSS_CHARACTERS,
    "many matches": "*{top:0}" * 2000,
    "endless brackets": "p{top:" + "(" * 5000 + "}",
    "an endless number": "p{top:" + "9" * 5000 + "}",
    "many variables": "p{"
    + "".join(f"--a{n}:0;" for n in range(limits.MAX_CSS_VARIABLES + 1))
    + "}",
}


@pytest.mark.parametrize("name", TOO_MUCH_STYLE)
def test_past_the_limits_on_css_hidden_text_stays_hidden(name):
    rules = "body p,#z{DISPLAY: none}@media print{a{display:none}}a:hover{opacity:0}"
    sheets = f"<style>{TOO_MUCH_STYLE[name]}</style><style>{rules}</style>"
    page = f"<a href=x>one</a><i style='color:#fff'>two</i><p>three{'<br>' * 100}"
    message = parse(html(sheets + page))
    assert (message.text, message.hidden_text, len(message.links)) == ("one", "two three", 1)
    assert message.limits_passed == ["css"]


DEEP = "<div>" * (limits.MAX_HTML_DEPTH + 1) + "</div>" * (limits.MAX_HTML_DEPTH + 1)
STYLISH = f"<style>q{{top:{'(' * 5000}</style>"


# Simplified HTML has no empty siblings to count, and CSS that is read roughly has no variables.
@pytest.mark.parametrize(
    ("excess", "unknown"), [(DEEP, r"[+~]p|:nth-"), (STYLISH, r"var\(")], ids=["html", "css"]
)
def test_the_tricks_that_hide_text_still_do_past_a_limit(excess, unknown):
    pages = (f"<!doctype html>{excess}{trick}" for trick in HIDDEN if not re.search(unknown, trick))
    assert [page[-150:] for page in pages if "WORD" in parse(html(page)).text] == []


@pytest.mark.parametrize("excess", ["", DEEP, STYLISH], ids=["none", "html", "css"])
@pytest.mark.parametrize(
    "page",
    [
        "<style>img+div,.phone table{display:none}</style><div><table><td>shown<p class=phone>",
        "<!--[if mso]><style>p{display:none}</style><![endif]--><p>shown",
        "<style>i{top:0}/*</style><style>p{display:none}</style>shown<p>unseen",
        "<svg><path display='none'/><desc>unseen</desc><text><![CDATA[shown]]></text></svg>",
        "<x-font color=white>shown",
        "<font color=white><marquee bgcolor=red>shown",
    ],
    ids=range(6),
)
def test_a_limit_hides_no_text_that_is_shown(excess, page):
    assert parse(html(excess + page)).text == "shown"


def test_simplified_html_keeps_a_pictures_link():
    assert "url:example.org" in tokens(html(f"{DEEP}<a href=//example.org><img src=cid:a></a>"))


def test_simplified_html_has_no_long_tag_that_a_parser_copies():
    page = f"<p><b style='{'a' * 10_000}'>" + "".join(f"a<p id={n}>" for n in range(1000))
    assert "<b " not in simplified(page, limits.MAX_HTML_TAGS)


def test_a_long_chain_of_selectors_is_within_the_limits():
    message = parse(html(f"<style>body {'* ' * 30}{{display:none}}</style>a{'<div>' * 200}b"))
    assert (message.text, message.limits_passed) == ("a", [])


STUFFING = "unseen " * 10
BLANKS = " " * limits.MAX_SOURCE_BYTES
PAGE = html("<p>shown")


@pytest.mark.parametrize(
    ("raw", "text"),
    [
        (multipart(mail(STUFFING + BLANKS), PAGE, subtype="alternative"), "shown"),
        (multipart(mail(STUFFING * 30_000), PAGE, subtype="alternative"), "shown"),
        (multipart(mail(BLANKS), PAGE), "shown"),
        (html(BLANKS + "shown"), "shown"),
        (multipart(mail(STUFFING), *[b""] * limits.MAX_PARTS, PAGE, subtype="alternative"), ""),
        (multipart(PAGE, html(STUFFING), mail(STUFFING), subtype="related"), "shown"),
        (html(f"shown<p>unseen<!--{STUFFING * 30_000}--><style>p{{opacity:0}}</style>"), "shown"),
        (html("<i></i>" * limits.MAX_HTML_TAGS + "shown<p hidden>unseen"), "shown"),
        (html("shown<p hidden>" + "<i>unseen</i>" * limits.MAX_HTML_TAGS), "shown"),
    ],
    ids=range(9),
)
def test_no_limit_puts_unseen_text_in_place_of_what_is_shown(raw, text):
    assert parse(raw).text == text
    assert "unseen" not in tokens(raw)


@pytest.mark.parametrize(
    "filler", ["<div>" * 500, "<p></p>" * 11_000, "<b>.</b>" * 11_000], ids=len
)
@pytest.mark.parametrize("is_first", [True, False])
def test_a_sheet_with_a_slash_in_its_tag_hides_text_in_a_simplified_page(filler, is_first):
    sheet, rest = "<style/>.a{display:none}</style>", f"<p>shown<p class=a>unseen</p>{filler}"
    message = parse(html(sheet + rest if is_first else rest + sheet))
    assert (message.hidden_text, message.limits_passed) == ("unseen", ["html"])
