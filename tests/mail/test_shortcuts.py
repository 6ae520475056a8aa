"""Reading only part of a page's CSS must give the text that tinycss2 gives from all of it."""

import random
import re

import pytest

from spamfilter.mail import parse
from spamfilter.mail.html import declarations, lengths, sheets
from tests.support.mime import html

ALWAYS, NEVER = re.compile(""), re.compile("(?!)")
SHORTCUTS = (
    (sheets, "_ODD_ADDRESS", ALWAYS),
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
)
AROUND = (
    *["{}"] * 6,
    *("@media screen{{{}}}", "@media print{{{}}}", "@media (max-width:9px){{{} junk}}"),
    *("@supports (a:b){{{}}}", "@import 'a';{}", "@font-face{{a:b}}{}", "/* {} */", "/*/ {}"),
)


def read(raws):
    for cached in (sheets._split, declarations._parsed, lengths.pixels):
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
    found = assert_same_without_shortcuts([r for r in raws if b"<style" in r][::3], monkeypatch)
    assert sum(bool(hidden) for _, hidden, _ in found) > 20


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
