import pytest
from selectolax.lexbor import LexborHTMLParser

from spamfilter.app.learning.labels import label_messages
from spamfilter.app.messages.add import add_mail
from spamfilter.importers import Mail
from spamfilter.web.sanitize import cleaned, target_of
from tests.support.hostile_mail import hostile_html, hostile_message

ORIGIN = "http://remote.example.net"


@pytest.fixture
def hostile(account):
    return add_mail(account, [Mail("test", hostile_message(ORIGIN))]).ids[0]


def test_cleaning_leaves_only_text_looks_and_links():
    safe = cleaned(hostile_html(ORIGIN))
    tree = LexborHTMLParser(safe)
    assert "remote.example.net" not in safe
    assert {node.tag for node in tree.css("body *")} <= {
        "p",
        "a",
        "table",
        "tbody",
        "tr",
        "td",
        "span",
    }
    assert tree.css_first("p").attrs["style"] == "color:red"
    assert "[<b>Logo]" in tree.text()
    assert [link.attributes for link in tree.css(":is([href], [data-host])")] == [
        {
            "href": "http://thief.example.net/in",
            "data-host": "thief.example.net",
            "target": "_blank",
            "rel": "noopener noreferrer",
        }
    ]


@pytest.mark.parametrize(
    ("address", "target"),
    [
        ("HTTPS://Example.ORG:8443/a?b#c", ("https://example.org:8443/a?b#c", "example.org")),
        ("http://a.example\\@b.example/", ("http://a.example/@b.example/", "a.example")),
        ("http://%61.exam\tple/", ("http://a.example/", "a.example")),
        ("http://bаnk.example/", ("http://xn--bnk-6cd.example/", "xn--bnk-6cd.example")),
        ("http://[2001:db8::1]/", ("http://[2001:db8::1]/", "[2001:db8::1]")),
        ("mailto:desk@example.org?bcc=x", ("mailto:desk@example.org", "desk@example.org")),
        ("http://a.example%2f.b.example/", None),
        ("http://a\u202e.example/", None),
        ("http:a.example", None),
        ("http://[", None),
        ("//a.example/", None),
        ("javascript://a.example/%0Aalert(1)", None),
    ],
)
def test_a_link_leads_to_the_host_that_it_shows(address, target):
    assert target_of(address) == target


def test_mail_stays_text_and_in_order_on_every_page(client, account, hostile):
    label_messages(account, [hostile], "spam")
    views = [f"/messages/{hostile}?list=all&view={view}" for view in ("", "tokens", "headers")]
    answers = [client.get(path) for path in (*views, "/history")]
    chosen = {"message_id": hostile, "list": "all"}
    answers.append(client.post("/delete", data=chosen, follow_redirects=True))
    answers.append(client.post("/check", data={"text": hostile_message(ORIGIN).decode()}))
    for answer in answers:
        page = LexborHTMLParser(answer.text)
        assert "<img src=x" in page.css_first("main").text()
        assert page.css("main img, main script, [onerror]") == []
        assert "\u202e" not in answer.text
    assert "invoicefdp.exe" in answers[0].text


def test_html_is_served_only_into_a_sandbox(client, hostile):
    page = LexborHTMLParser(client.get(f"/messages/{hostile}?view=html").text)
    frame = page.css_first("iframe").attrs
    policy = client.get(frame["src"]).headers["Content-Security-Policy"]
    assert frame["sandbox"] == "allow-popups allow-popups-to-escape-sandbox"
    assert policy.startswith("default-src 'none';")
    assert policy.endswith(f"; sandbox {frame['sandbox']}")


def test_attachments_only_download(client, hostile):
    names = {"attachments/1": "invoicefdp.exe", "attachments/2": ".._page.html"}
    for path, name in (names | {"source": f"message-{hostile}.eml"}).items():
        answer = client.get(f"/messages/{hostile}/{path}")
        assert answer.headers["Content-Disposition"] == f"attachment; filename={name}"
        assert answer.content_type == "application/octet-stream"
    assert client.get(f"/messages/{hostile}/attachments/1").data == b"MZ"
    for number in (0, 3):
        assert client.get(f"/messages/{hostile}/attachments/{number}").status_code == 404


def test_html_that_is_nested_too_deeply_is_shown_as_text(client, account):
    raw = b"Content-Type: text/html\n\n" + b"<div>" * 50_000 + b"bottom"
    [deep] = add_mail(account, [Mail("test", raw)]).ids
    page = LexborHTMLParser(client.get(f"/messages/{deep}?view=html").text)
    assert (page.css_first(".text").text(), page.css("iframe")) == ("bottom", [])
    assert client.get(f"/messages/{deep}/html").status_code == 404
