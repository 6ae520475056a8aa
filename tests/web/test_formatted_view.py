"""The Formatted view: a message's own pictures and no others, and text that can be read."""

import base64

import pytest
from selectolax.lexbor import LexborHTMLParser

from spamfilter.app.messages.add import add_mail
from spamfilter.importers import Mail
from spamfilter.web import pictures
from spamfilter.web.sanitize import cleaned
from tests.support.formatted_mail import PNG, stored
from tests.support.forms import text_of
from tests.support.mime import forwarded, mail, multipart

ADDRESS = "data:image/png;base64," + base64.b64encode(PNG).decode()
SVG = b'<svg xmlns="http://www.w3.org/2000/svg"/>'


def frame(client, message_id):
    return LexborHTMLParser(client.get(f"/messages/{message_id}/html").text)


def sources(page):
    return [picture.attrs["src"] for picture in page.css("img")]


def test_only_the_messages_own_bitmaps_are_shown(client, account, store):
    stored(store.add_account("other"), '<img src="cid:theirs@x">', theirs=("png", PNG + b"x"))
    svg_address = "data:image/png;base64," + base64.b64encode(SVG).decode()
    refused = ["cid:svg@x", "cid:posing@x", "cid:theirs@x", svg_address, "data:,é"]
    refused += ["http://127.0.0.1/a.png", "//127.0.0.1/a.png", "/messages/1/attachments/1"]
    html = "".join(f'<img src="{source}">' for source in ["CID:Logo%40x", ADDRESS, *refused])
    html += f'<img src="x" width="1"><a href="{ADDRESS}">link</a>'
    files = {"logo": ("png", PNG), "svg": ("svg+xml", SVG), "posing": ("png", SVG)}
    message_id = stored(account, html, **files)

    page = frame(client, message_id)

    assert sources(page) == [ADDRESS, ADDRESS]
    assert [node.text() for node in page.css(".picture")] == ["[Picture]"] * len(refused)
    assert not page.css("[href]")
    policy = client.get(f"/messages/{message_id}/html").headers["Content-Security-Policy"]
    assert "; img-src data:;" in policy


def test_one_picture_named_many_times_cannot_swell_the_page(client, account, monkeypatch):
    monkeypatch.setattr(pictures, "MAX_SHOWN_BYTES", 2 * len(ADDRESS))

    page = frame(client, stored(account, '<img src="cid:a@x">' * 5, a=("png", PNG)))

    assert (len(sources(page)), len(page.css(".picture"))) == (2, 3)


def test_mail_that_is_only_a_picture_can_be_seen_and_saved(client, account):
    message_id = stored(account, None, a=("png", PNG))

    assert "See it formatted" in text_of(client.get(f"/messages/{message_id}"), ".pane")
    assert sources(frame(client, message_id)) == [ADDRESS]
    download = client.get(f"/messages/{message_id}/attachments/1")
    assert download.headers["Content-Disposition"].endswith("filename=attachment.png")


def test_the_text_view_has_the_pictures_descriptions(client, account):
    message_id = stored(account, '<img src="http://127.0.0.1/" alt="<b>Half price">' * 2)

    assert text_of(client.get(f"/messages/{message_id}"), "#described") == "<b>Half price"


@pytest.mark.parametrize(
    ("html", "forced"),
    [
        ('<p style="color:#fff;background:url(x)">a</p>', ["black"]),
        ('<body bgcolor=black><font color="FFFFFF">a</font>', ["black"]),
        ('<p style="color:white;background:linear-gradient(red,blue)">a', ["black"]),
        ('<p class="light" style="background:#000 none">a</p>', ["white"]),
        ('<div style="color:white">a<p style="background:#111">b</p></div>', ["black", "white"]),
        ("<table><tr><td bgcolor=navy style=color:white><b>a</b></table>", []),
        ('<p style="color:#777">a</p>', []),
    ],
)
def test_text_never_vanishes_into_its_background(html, forced):
    nodes = LexborHTMLParser(cleaned(html)).css("[style*=important]")

    assert [node.attrs["style"].rpartition(":")[2].split()[0] for node in nodes] == forced


@pytest.mark.parametrize("page", ["{}", "<head>{}</head>", "<table><td>{}</table>"])
def test_noscript_is_shown_as_a_mail_program_shows_it(page):
    inside = '<NoScript x="y"><p>Turn <b>scripts</b> on<script>run()</script></p></noscript >'

    shown = LexborHTMLParser(cleaned(page.format(inside)))

    assert (shown.body.text(), shown.css_first("b").text()) == ("Turn scripts on", "scripts")


@pytest.mark.parametrize(
    ("row", "is_grid"),
    [
        ("<td>Tea<td>£3.10", True),
        ("<td><table><td>Tea</table><td><table><td>£3.10</table>", True),
        ("<td>&nbsp;<td>Tea<td>&zwnj;", False),
        ("<td><a href=http://a.example>Shop</a><td><a href=http://a.example>Help</a>", False),
        (f"<td>{'One column. ' * 5}<td>{'Another column. ' * 5}", False),
    ],
)
def test_only_a_table_of_figures_is_a_grid(row, is_grid):
    assert ('class="grid"' in cleaned(f"<table><tr class=grid>{row}</table>")) == is_grid


@pytest.mark.parametrize("is_encoded", [False, True])
def test_an_attached_messages_text_is_marked_in_both_views(client, account, is_encoded):
    deepest = mail("Deepest", "Subject: First\n")
    inner = multipart(mail("<p>Claim <b>it", "", "text/html"), forwarded(deepest), boundary="c")
    inner, header = b"Subject: A <b>prize\n" + inner, "Content-Type: message/rfc822\n"
    if is_encoded:
        inner, header = base64.encodebytes(inner), header + "Content-Transfer-Encoding: base64\n"
    raw = multipart(mail("Is this real?"), forwarded(inner, header), mail("List footer"))
    (key,) = add_mail(account, [Mail("m", raw)]).ids

    pane = LexborHTMLParser(client.get(f"/messages/{key}").text).css_first(".pane")
    for view in (pane, frame(client, key).body):
        assert [" ".join(each.text().split()) for each in view.css(".attached")] == [
            "Attached message from sender@example.org: A <b>prize Claim it",
            "Attached message from sender@example.org: First Deepest",
        ]
        assert view.text().index("real?") < view.text().index("Claim") < view.text().index("footer")
