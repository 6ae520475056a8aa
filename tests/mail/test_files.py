"""The text and links of attached files."""

import io
import zipfile

import pytest

from spamfilter.mail import limits, parse
from spamfilter.mail.files import process
from spamfilter.mail.lures import leads_to
from tests.support.documents import W, attachment, carrying, docx, pdf, run, shown
from tests.support.mime import mail, multipart, tokens, words

LINK = "https://refund.example.org/start"
INVITATION = f"BEGIN:VEVENT\nSUMMARY:claim today\nURL:{LINK}\nEND:VEVENT\n"
FILES = {
    "a.pdf": pdf(shown("claim"), shown("today"), link=LINK),
    "no ending": pdf(shown("claim today"), link=LINK),
    "A.DOCX": docx(run("cla") + run("im"), run("today"), link=LINK),
    "field.docx": docx(run("claim today") + f'<w:instrText>HYPERLINK "{LINK}"</w:instrText>'),
    "a.html": f"<p>claim<a href='{LINK}'> today</a><i hidden>unseen</i>",
    "onward.htm": f"claim today<script>location.replace('{LINK}')</script>",
    "a.svg": f"<svg><desc>unseen</desc><a xlink:href='{LINK}'><text>claim today</text></a></svg>",
    "a.ics": INVITATION,
    "a.txt": f"claim today {LINK}",
}


@pytest.mark.parametrize("name", FILES)
def test_a_files_words_and_links_are_read_beside_the_body(name):
    found = tokens(raw := carrying(name, FILES[name]))
    assert {"see", "claim", "today", "claim today", "url:refund.example.org"} <= found.keys()
    assert "unseen" not in found
    assert (parse(raw).text, leads_to(parse(raw))) == ("See the file.", "refund.example.org")


@pytest.mark.parametrize(
    "content",
    [
        pdf(shown("claim") + shown("unseen", "1 g", y=700)),
        pdf(shown("claim") + shown("unseen", "0 0 0 0 k", y=700)),
        pdf(shown("claim") + shown("unseen", "3 Tr", y=700)),
        pdf(shown("claim") + shown("unseen", size=0.5, y=700)),
        pdf(shown("claim") + shown("unseen", y=-500)),
        pdf(b"0 0 50 50 re f " + shown("claim") + shown("unseen", "1 g", y=700)),
        pdf(b"0 0 595 842 re S " + shown("claim") + shown("unseen", "1 g", y=700)),
        docx(run("claim") + f"<w:Fallback>{run('claim')}</w:Fallback>"),
        pdf(shown("claim"), b"", b"", shown("unseen")),
        docx(run("claim") + run("unseen", "<w:vanish/>")),
        docx(run("claim") + run("unseen", '<w:color w:val="FFFFFF"/>')),
        docx(run("claim") + run("unseen", '<w:sz w:val="2"/>')),
        docx(run("claim") + "<w:del><w:r><w:delText>unseen</w:delText></w:r></w:del>"),
    ],
    ids=range(13),
)
def test_what_the_first_pages_do_not_show_is_not_read(content):
    name = "a.pdf" if content.startswith(b"%PDF") else "a.docx"
    assert parse(carrying(name, content)).attached.text == "claim"


WHITE = run("claim", '<w:color w:val="FFFFFF"/>')
ON_BLUE = '<w:shd w:fill="0066CC"/>'
UNUSUAL = {
    "button.pdf": pdf(b"0 0 1 rg 10 780 99 20 re f " + shown("claim", "1 g")),
    "paragraph.docx": docx(f"<w:pPr>{ON_BLUE}</w:pPr>{WHITE}"),
    "cell.docx": docx(f"<w:tc><w:tcPr>{ON_BLUE}</w:tcPr>{WHITE}</w:tc>"),
    "box.docx": docx(f"<w:txbxContent>{WHITE}</w:txbxContent>"),
    "logo.html": f"<img src='data:image/png;base64,{'A' * limits.MAX_FILE_BYTES}'>claim",
    "blanks.html": " " * limits.MAX_FILE_BYTES + "claim",
    "used.svg": "<svg><defs><text id=a>claim</text><text>unseen</text></defs><use href=#a /></svg>",
}


@pytest.mark.parametrize("name", UNUSUAL)
def test_text_that_shows_on_a_colour_or_in_an_unusual_place_is_read(name):
    assert parse(carrying(name, UNUSUAL[name])).attached.text == "claim"


def test_words_on_different_lines_stay_apart():
    drawing = "<svg><text>one</text><text><tspan y=9>two</tspan><tspan y=20>three</tspan></text>"
    assert parse(carrying("a.svg", drawing)).attached.text == "one two three"
    assert parse(carrying("a.pdf", pdf(shown("long-\nterm")))).attached.text == "long-\nterm"


def test_a_word_files_parts_are_those_that_it_names_in_either_format():
    strict = 'xmlns:w="http://purl.oclc.org/ooxml/wordprocessingml/main"'
    parts = {
        "_rels/.rels": '<a><b Type="a/officeDocument" Target="/word/document2.xml"/></a>',
        "word/_rels/document2.xml.rels": '<a><b Type="a/header" Target="header1.xml"/></a>',
        "word/document.xml": f"<w:p {W}>{run('unseen')}</w:p>",
        "word/document2.xml": f"<w:p {strict}>{run('claim')}</w:p>",
        "word/header1.xml": f"<w:p {W}>{run('today')}</w:p>",
    }
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for name, xml in parts.items():
            archive.writestr(name, xml)
    assert parse(carrying("a.docx", packed.getvalue())).attached.text == "claim\ntoday"


def test_long_files_share_a_limit_and_blanks_push_nothing_past_it():
    long, late = attachment("a.txt", "word " * 5000), attachment("b.txt", " " * 9000 + "claim")
    message = parse(multipart(mail(), long, late, *[long] * 10))
    assert len(message.files) == limits.MAX_FILES
    assert len(message.attached.text) <= limits.MAX_FILE_CHARACTERS
    assert set(message.attached.text.split()) == {"word", "claim"}


ENCRYPTED = f"/ID[<00><00>]/Encrypt<</Filter/Standard/V 1/R 2/P -4/O<{'ab' * 32}>/U<{'cd' * 32}>>>"
LAUGHS = "".join(f'<!ENTITY e{n} "{f"&e{n - 1};" * 10}">' for n in range(1, 10))


@pytest.mark.parametrize(
    ("name", "content", "problem"),
    [
        ("a.pdf", b"%PDF-1.4 cut", "damaged"),
        ("a.pdf", pdf(shown("claim"), trailer=ENCRYPTED), "encrypted"),
        ("a.docx", b"PK\3\4 cut", "damaged"),
        (
            "a.docx",
            bytes.fromhex("d0cf11e0a1b11ae1") + "EncryptedPackage".encode("utf-16-le"),
            "encrypted",
        ),
        ("a.docx", docx(run("&e9;"), start=f'<!DOCTYPE a [<!ENTITY e0 "ha">{LAUGHS}]>'), "damaged"),
    ],
    ids=range(5),
)
def test_a_file_that_cannot_be_read_says_why(name, content, problem):
    found = tokens(carrying(name, content))
    assert [token for token in found if token.startswith("file:")] == [f"file:{problem}"]
    assert "see" in found


def test_a_file_past_the_limits_costs_only_itself(monkeypatch):
    endless = pdf(shown("a") * 2_000_000)
    assert "file:too-complex" in tokens(carrying("a.pdf", endless))
    assert "claim" in words(carrying("a.pdf", FILES["a.pdf"]))
    monkeypatch.setattr(limits, "MAX_DOCUMENT_BYTES", 100)
    assert "file:too-large" in tokens(carrying("a.pdf", FILES["a.pdf"]))


def test_only_the_start_of_a_word_file_is_unpacked():
    bomb = docx(run("claim"), " " * 30_000_000, compression=zipfile.ZIP_DEFLATED)
    assert parse(carrying("a.docx", bomb)).attached.text == "claim"


def test_a_reader_that_was_killed_is_started_again():
    raw = carrying("a.pdf", FILES["a.pdf"])
    before = tokens(raw)
    for reader in process._running.values():
        reader.kill()
        reader.wait()
    assert tokens(raw) == before
