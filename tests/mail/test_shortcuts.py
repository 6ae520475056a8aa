"""Reading only part of a page's CSS must give the text that tinycss2 gives from all of it."""

import random
import re
from itertools import combinations

import pytest
from tinycss2 import parse_component_value_list

from spamfilter.mail import parse
from spamfilter.mail.html import declarations, finder, lengths, selectors, sheets
from spamfilter.mail.html.caching import cached_up_to
from tests.support.mime import html

ALWAYS, NEVER = re.compile(""), re.compile("(?!)")
SHORTCUTS = (
    (sheets, "_ODD_ADDRESS", ALWAYS),
    (selectors, "_PLAIN", NEVER),
    (finder, "_PLAIN_CLASSES", NEVER),
    (declarations, "_SPLITS_PLAINLY", NEVER),
    (declarations, "_PLAIN_DECLARATION", NEVER),
    (lengths, "_PIXELS", NEVER),
)
PAGE = (
    "<p class='a X'>one <b id=i>two</b></p><p class=&#98;>three</p>"
    "<div title='] .none ['><p>four</p></div><p style='{}'>five</p>"
)
SELECTORS = (
    *(".a", ".A", ".x", ".b", "#i", "p", ".none", ".none, .a", "p:not(.none)", ".a > b", "div p"),
    *("[title='] .none [']", r".\61", ".a/* , */", ".none:is(a, b)", "<!-- .a", "--> .b", ".é"),
)
DECLARATIONS = (
    *("display:none", "DISPLAY : None !important", "display:block", "color:#FFF", "color:red"),
    *("color:rgb(255, 255, 255)", "font:1px Arial", "font-size:.1em", "font-size:1e0px"),
    *("\xa0display:none", r"displa\79:none", "--v:none;display:var(--v)", "opacity:0.0"),
    *("content:'}'", 'content:";display:none;"', r"content:'\''", "background:url(a;b)"),
    *("background:url(a'b)", "background:url('a)b')", "/* } */", "b{display:none}", ""),
    *("a:([)", "a:({)", "a:'\f'", "margin:0 1px'"),
)
AROUND = (
    *["{}"] * 6,
    *("@media screen{{{}}}", "@media print{{{}}}", "@media (max-width:9px){{{} junk}}"),
    *("@supports (a:b){{{}}}", "@import 'a';{}", "@font-face{{a:b}}{}", "/* {} */", "/*/ {}"),
)


def read(raws):
    for cached in (sheets._split, selectors.parse_selectors, declarations._parsed, lengths.pixels):
        cached.cache_clear()
    return [(m.text, m.hidden_text, m.links) for m in map(parse, raws)]


def assert_same_without_shortcuts(raws, monkeypatch):
    quickly = read(raws)
    for shortcut in SHORTCUTS:
        monkeypatch.setattr(*shortcut)
    for raw, quick, whole in zip(raws, quickly, read(raws), strict=True):
        assert quick == whole, raw[:2000]
    return quickly


def made_up_page(rng):
    def block():
        return ";".join(rng.sample(DECLARATIONS, rng.randint(1, 3)))

    rules = (f"{rng.choice(SELECTORS)}{{{block()}}}" for _ in range(rng.randint(1, 4)))
    css = "".join(rng.choice(AROUND).format(rule) for rule in rules)
    if rng.random() < 0.3:
        place = rng.randrange(len(css))
        css = css[:place] + rng.choice("{}()[];'\"\\\n") + css[place:]
    return html(f"<style>{css}</style>" + PAGE.format(block().replace("'", "&#39;")))


def test_made_up_sheets(monkeypatch):
    rng = random.Random(1)
    found = assert_same_without_shortcuts([made_up_page(rng) for _ in range(1000)], monkeypatch)
    assert len({text for text, _, _ in found}) > 10


def test_real_mail(unpacked, monkeypatch):
    raws = (file.read_bytes() for file in sorted(unpacked("modern").glob("modern/*/*")))
    found = assert_same_without_shortcuts([r for r in raws if b"<style" in r][::5], monkeypatch)
    assert sum(bool(hidden) for _, hidden, _ in found) > 20


def test_classes_pick_the_same_elements_by_any_spelling(monkeypatch):
    values = "a", "A", "a a", "a b", "a.b", "a\xa0b", "a\tb", "1a", "b"
    pages = [
        html(f"{doctype}<style>{rule}{{display:none}}</style><p class='{one}'>1<p class='{two}'>2")
        for doctype in ("", "<!doctype html>")
        for rule in (".a", ".A", ".b", ".a.b", ".1a")
        for one, two in combinations(values, 2)
    ]
    found = assert_same_without_shortcuts(pages, monkeypatch)
    assert {text for text, _, _ in found} == {"", "1", "2", "1\n2"}


def test_plain_selectors_are_read_as_tinycss2_reads_them():
    rng, pieces = random.Random(2), (*"aB_-1..##,  \n", "td", ".x", "#y")
    texts = {"".join(rng.choices(pieces, k=rng.randint(1, 6))) for _ in range(3000)}
    assert sum(bool(selectors._PLAIN.fullmatch(text)) for text in texts) > 300
    for text in texts:
        whole = selectors.read_selectors(parse_component_value_list(text))
        assert selectors.parse_selectors(text) == whole, text


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ("che<p></p>ap", "che\nap"),
        ("che<span hidden><p></p></span>ap", "cheap"),
        ("che<b> </b>ap", "che ap"),
        ("che<b hidden> </b>ap", "cheap"),
        ("<p> <img src=a> </p> <p> <b>one</b></p> <p></p> two", "one\ntwo"),
    ],
)
def test_an_element_without_text_still_parts_words_unless_it_is_hidden(markup, text):
    assert parse(html(markup)).text == text


def test_a_blank_at_the_start_of_an_override_parts_the_words_at_its_end():
    assert parse(html("<bdo dir=rtl> <b>yub</b></bdo>now")).text.endswith("buy now")
    assert parse(html("<bdo dir=rtl><b hidden> </b>ehc</bdo>ap")).text.endswith("cheap")


def test_a_page_with_an_override_has_its_links_and_its_hidden_text_once():
    message = parse(html("<bdo dir=rtl><a href=//a.example>eno</a></bdo><p hidden>two"))
    assert (message.links, message.hidden_text) == ([("//a.example", "eno")], "two")


@pytest.mark.parametrize("start", ["a:([)", "a:({)", "a:'&#12;'", "a:'&#13;'", "margin:0 1px'"])
def test_an_open_bracket_or_string_swallows_the_declarations_after_it(start):
    page = f'<!doctype html><p style="{start};display:none">shown'
    assert parse(html(page)).text == "shown"


def test_a_declaration_with_a_million_blanks_is_read():
    """In quadratic time, this would take an hour."""
    assert declarations.of_text(f"display:none{' ' * 1_000_000}!", quirks=False) == ()


def test_a_cache_starts_afresh_once_its_texts_are_too_long():
    parsed = []
    cached = cached_up_to(1000)(parsed.append)
    for text in ("a", "a", "b" * 1000, "a", "c", "a", "c"):
        cached(text)
    assert parsed == ["a", "b" * 1000, "c", "a"]
