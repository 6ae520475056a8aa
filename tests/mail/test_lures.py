import pytest

from spamfilter.mail import parse
from spamfilter.mail.lures import has_disguised_program, leads_to

HTML = "Content-Type: text/html\n\n"


@pytest.mark.parametrize(
    ("rest", "expected"),
    [
        ("\nHello", ""),
        ("Reply-To: Ann <ann@a.example>\n\nann@a.example, to me@example.net.", ""),
        ("Reply-To: ann@b.example\n\nHello", "b.example"),
        ("\nSign in at evil.example/login or call.", "evil.example"),
        ("\nEdit src/main.py and/or https://a.example/old.site/page", "a.example"),
        ("\nWrite to desk@b.example.", "b.example"),
        ("\nhttps://www.bank.example/a and www.login.bank.example", "bank.example"),
        ("\nhttps://bank.example/a and http://evil.example", "."),
        (HTML + '<a href="https://bank.example@evil.example/">bank</a>', "evil.example"),
        (HTML + '<a href="mailto:desk@b.example">Write</a><a href="#top">Up</a>', "b.example"),
        (HTML + '<a href="evil.example/a">Sign in</a>', "."),
    ],
)
def test_where_links_and_replies_lead(rest, expected):
    raw = f"From: ann@a.example\nTo: me@example.net\n{rest}".encode()

    assert leads_to(parse(raw)) == expected


@pytest.mark.parametrize(
    ("name", "kind", "expected"),
    [
        ("plan.pdf.exe", "application/octet-stream", True),
        ("Plan.DOCX  .SCR. ", "application/octet-stream", True),
        ("plan_pdf.js", "text/javascript", True),
        ("plan.pdf (1).lnk", "application/octet-stream", True),
        ("plan\u202efdp.exe", "application/octet-stream", True),
        ("=?utf-8?q?plan=E2=80=AEfdp.exe?=", "application/octet-stream", True),
        ("plan" + " " * 40 + ".bat", "application/octet-stream", True),
        ("plan.exe", "application/pdf", True),
        ("setup.exe", "application/octet-stream", False),
        ("jquery.min.js", "text/javascript", False),
        ("plan.pdf.zip", "application/zip", False),
        ("plan.exe.pdf", "application/pdf", False),
        ("\u200fחשבונית.pdf", "application/pdf", False),
        ("Tickets from example.com", "application/pdf", False),
    ],
)
def test_a_program_is_disguised_by_its_name_or_its_type(name, kind, expected):
    raw = f'Content-Type: {kind}; name="{name}"\n\nMZ'.encode()

    assert has_disguised_program(parse(raw)) == expected
