import random
import re
from base64 import urlsafe_b64encode
from urllib.parse import quote

import pytest

from spamfilter.mail import parse
from tests.support.html_tricks import HIDDEN, VISIBLE
from tests.support.mime import html, mail, multipart, tokens, words


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ("ch<b>ea</b><nonsense>p</nonsense> lo<!-- x -->an", "cheap loan"),
        ("one<br>two<p>three</p>four<table><tr><td>five<td>six", "one two three four five six"),
        ("<title>no</title><script>no()</script><style>p{}</style>yes", "yes"),
        ("&#99;af&eacute;&nbsp;&lt;b&gt;", "café <b>"),
        ("che<div style='display:none'>x</div>ap", "cheap"),
        ("one</body></html><p>two", "one two"),
    ],
)
def test_html_is_read_as_it_is_shown(markup, text):
    assert " ".join(parse(html(markup)).text.split()) == text


@pytest.mark.parametrize(
    "opening",
    [
        "<div hidden>",
        "<div style='DISPLAY : None !important'><p style='display:block'>",
        "<div style='display:/* x */none'>",
        "<div style='visibility:hidden'>",
        "<div style='opacity:0'>",
        "<div style='font-size:0'><b style='font-size:2em'>",
        "<div style='font:1px/1px Arial'>",
        "<div style='max-height:0;overflow:hidden'>",
        "<div style='position:absolute;left:-9999px'>",
        "<div><font color=#FFFFFF>",
        "<div style='background:#000'><b style='color:rgb(0, 0, 0)'>",
        "<div style='color:transparent'>",
        "<style>p, .a {color:red} /* x */ .b, .c {DISPLAY: none}</style><div class='a c'>",
        "<style>#a {font-size: 0}</style><div id=a>",
    ],
)
def test_hidden_text_is_no_body_text_but_evidence_of_its_own(opening):
    raw = html(f"<p>shown</p>{opening}decoy")
    assert words(raw) == {"shown": 1}
    assert {"html:hidden-text", "hidden:decoy"} <= tokens(raw).keys()


@pytest.mark.parametrize(
    "opening",
    [
        "<div style='font-size:0'><p style='font-size:14px'>",
        "<div style='font-size:0'><p style='font:bold 14px Arial'>",
        "<div style='visibility:hidden'><p style='visibility:visible'>",
        "<table bgcolor=navy><tr><td><font color=white>",
        "<div style='background:url(a.png)'><p style='color:#fff'>",
        "<style>.dark {background:#111}</style><div class=dark><p style='color:#fff'>",
        "<body bgcolor=black text=white>",
        "<div style='height:0'>",
        "<div style='opacity:0.8'>",
        "<style>@media (max-width:600px) {p {top:0} .a {display:none}}</style><div class=a>",
        "<style>.a {display:none} @media screen {.a {display:block}}</style><div class=a>",
        "<style>.a {display:none}</style><div class=a style='display:block'>",
        "<style>.b .a, .a:hover {display:none}</style><div class=a>",
        "<style>.a {font-size:0} .b {font-size:14px}</style><div class=a><p class=b>",
        "<style>div .b {font-size:14px}</style><div style='font-size:0'><p class=b>",
        "<style media=print>.a {display:none}</style><div class=a>",
    ],
)
def test_text_that_may_be_legible_is_not_taken_for_hidden(opening):
    raw = html(f"{opening}shown")
    assert words(raw) == {"shown": 1}
    assert "html:hidden-text" not in tokens(raw)


@pytest.mark.parametrize(
    ("url", "text", "deceives"),
    [
        ("https://example.org/", "https://www.example.com/login", True),
        ("https://example.com.example.org/", "<b>example</b>.com", True),
        ("https://example.com@example.org/", "example.com", True),
        ("https://other.co.uk/", "example.co.uk", True),
        ("http://192.0.2.1/", "example.com", True),
        ("https://click.example.com/a", "WWW.Example.com", False),
        ("https://example.co.uk/", "shop.example.co.uk", False),
        ("https://example.org/", "report.pdf, version 1.2", False),
        ("mailto:a@example.org", "a@example.org", False),
    ],
)
def test_a_link_whose_text_names_another_domain(url, text, deceives):
    found = tokens(html(f'<a href="{url}">{text}</a>'))
    assert ("link:names-another-domain" in found) == deceives


@pytest.mark.parametrize(
    "raw",
    [
        html("<a href=' HTTPS://shop.Example.org/Pills'>here</a>"),
        html("<img src='//shop.example.org/pills'>"),
        mail("See https://shop.example.org/pills today"),
    ],
    ids=["link", "image", "text"],
)
def test_where_a_link_leads_is_evidence(raw):
    assert {"url:shop.example.org", "url:example.org", "path:pills"} <= tokens(raw).keys()


def test_plain_parts_stay_text_in_the_page_for_display():
    assert parse(multipart(html("<p>a"), mail("<b>&"))).html == "<p>a\n<pre>&lt;b>&amp;</pre>"
    assert parse(mail("<b>")).html is None


@pytest.mark.parametrize(("pages", "is_read"), [(HIDDEN, False), (VISIBLE, True)])
def test_each_way_to_hide_text_and_each_that_only_seems_to(pages, is_read):
    """tests/browser checks the same pages against Chromium."""
    assert [page for page in pages if ("WORD" in parse(html(page)).text) != is_read] == []


@pytest.mark.parametrize(
    "markup",
    [
        "a <bdo dir=RTL>naol <b>pa</b>ehc</bdo> b",
        "a <span style='direction:rtl;unicode-bidi:bidi-override'>naol paehc</span> b",
        "<style>i{unicode-bidi:isolate-override}</style>a <u dir=rtl><i>naol paehc</i></u> b",
        "a <bdo dir=rtl>paehc<br>naol</bdo> b",
        "a <bdo dir=rtl>naol <bdo dir=ltr>cheap</bdo></bdo> b",
        "a &#x202e;naol paehc&#x202c; b",
        "<p>a &#x202e;paehc<p>loan b",
        "<p dir=rtl>a cheap loan b",
        "<bdo dir=rtl><p>a cheap loan b</p></bdo>",
    ],
)
def test_words_are_read_in_the_order_that_they_are_shown(markup):
    assert list(words(html(markup))) == ["a", "cheap", "loan", "b"]


TARGET = "https://prize.example.org/win"
ESCAPED = quote(TARGET, safe="")


@pytest.mark.parametrize(
    "url",
    [
        f"https://go.example.com/url?sa=D&q={TARGET}&usg=1",
        f"https://go.example.com/?url={ESCAPED.lower()}&data=05",
        "https://go.example.com/L0/https:%2F%2Fprize.example.org%2Fwin/1/0",
        f"https://go.example.com/r/*{TARGET}",
        f"https://go.example.com/#{TARGET}",
        f"https://go.example.com/v3/__{TARGET}__;!!a$",
        "https://go.example.com/v2/url?u=https-3A__prize.example.org_win&d=1",
        "https://go.example.com/amp/s/prize.example.org/win",
        "https://go.example.com/s/abc?domain=prize.example.org/win",
        f"https://go.example.com/ck/a?u=a1{urlsafe_b64encode(TARGET.encode()).decode()}&b=1",
        f"https://go.example.com/?u={quote(f'https://a.example.net/?q={ESCAPED}&b=1', safe='')}",
        f"https://go.example.com/?u={quote(ESCAPED)}",
    ],
)
def test_the_target_inside_a_redirector_is_where_the_link_leads(url):
    honest, false = (html(f'<a href="{url}">{text}</a>') for text in ("example.org", "bank.com"))
    expected = {"url:go.example.com", "url:prize.example.org", "path:win", "link:redirect"}
    assert expected <= tokens(honest).keys() & tokens(mail(url)).keys()
    assert "link:names-another-domain" in tokens(false).keys() - tokens(honest).keys()


@pytest.mark.parametrize(
    ("href", "hosts"),
    [
        ("example.org", {"url:example.org", "url:org"}),
        ("Example.org:8080?a", {"url:example.org", "url:org"}),
        ("https:example.org/a", {"url:example.org", "url:org"}),
        ("ht\ntp://exam\tple.org", {"url:example.org", "url:org"}),
        ("192.0.2.1/a", {"url:192.0.2.1", "url:192.0.2", "url:192.0"}),
        *[
            (href, set())
            for href in ("index.html", "img/a.gif", "#top", "tel:1.2", "a@example.org")
        ],
    ],
)
def test_an_href_needs_no_scheme_to_name_a_host(href, hosts):
    assert {t for t in tokens(html(f'<a href="{href}">a</a>')) if t.startswith("url:")} == hosts


def test_mutated_styles_never_raise():
    rng = random.Random(0)
    pages = [re.findall(r"[\w-]+|.", page) for page in HIDDEN + VISIBLE]
    spare = [piece for page in pages for piece in page] + [
        *"\\\n'(){}[]@&|",
        "1e999",
        "url(",
        "none",
    ] * 30
    for _ in range(1000):
        page = list(rng.choice(pages))
        for _ in range(rng.randint(1, 3)):
            place = rng.randrange(len(page))
            page[place : place + rng.randrange(2)] = rng.choices(spare, k=rng.randrange(3))
        assert parse(html("".join(page))).limits_passed == [], page
