"""Messages for each stage of parsing and tokenising, whose tokens tests/tokens/pins.json pins.

But for one PDF, they are built here from bytes alone, so that no other helper can change them,
and so that any release can read them.
"""

import base64

from tests.support.documents import pdf, shown

TRUSTED_SERVER = "mx.example.net"


def mail(body="", headers="Subject: hello\n"):
    return f"{headers}\n".encode() + (body.encode() if isinstance(body, str) else body)


def part(kind, body="", headers=""):
    return mail(body, f"Content-Type: {kind}\n{headers}")


def in_base64(kind, data, footer=b""):
    return part(kind, base64.encodebytes(data) + footer, "Content-Transfer-Encoding: base64\n")


def multipart(subtype, *parts):
    boundary = f"--{subtype}\n".encode()
    body = b"".join(boundary + each + b"\n" for each in parts) + f"--{subtype}--\n".encode()
    return part(f"multipart/{subtype}; boundary={subtype}", body)


def html(markup):
    return part("text/html; charset=utf-8", markup)


def styled(*styles):
    """A page with a word of its own in each style."""
    return html("".join(f'<div style="{s}">word{n}</div>' for n, s in enumerate(styles)))


def signed(content):
    start = bytes.fromhex("308006092a864886f70d010702a080308002010131003080")
    start += bytes.fromhex("06092a864886f70d010701a080")
    return in_base64("application/pkcs7-mime", start + b"\x04%c%b" % (len(content), content))


def numbered(count):
    return " ".join(f"w{number}" for number in range(count))


PARSING = {
    "mail.authentication": [
        mail(
            headers=f"Authentication-Results: {TRUSTED_SERVER} (a; comment); dkim=pass\n"
            ' header.d=mail.shop.example.org; spf=pass reason="a; b"'
            " smtp.mailfrom=a@other.example\n"
            "From: ann@shop.example.org\n"
        )
    ],
    "mail.body": [
        multipart(
            "mixed",
            multipart("alternative", part("text/plain", "stuffed"), html("<p>shown")),
            part("message/rfc822", mail("forwarded")),
            in_base64("message/rfc822", mail("encoded forward")),
            part("text/plain", "unread", "Content-Disposition: attachment\n"),
        ),
        multipart("mixed", html("<p> "), part("text/csv", "spare"), part("text/rtf", "noise")),
    ],
    "mail.files.process": [in_base64("application/pdf", pdf(shown("claim"), link="//a.example"))],
    "mail.files.reader": [
        multipart(
            "mixed",
            multipart("related", html("<base href=//b.example><a href=c>own</a>"), html("unused")),
            part(
                "image/svg+xml",
                "<svg><text>drawn</text></svg><meta content='0;url=http://d.example'>",
            ),
            part("application/pdf", "cut"),
        )
    ],
    "mail.html.elements": [
        html("<details>a<summary>b</summary></details><select><option>c<option>d</select>"),
        html("<object data=data:,>a</object><math><mi>b</mi>c</math>"),
    ],
    "mail.html.rough_cascade": [
        html(f"<style>{'/**/' * 30_000}p.a{{opacity:0}}</style>shown<p class=a>unseen")
    ],
    "mail.html.simplify": [
        html(f"{'<div>' * 500}<b>shown</b><p hidden>unseen</p>"),
        html(f"shown<p>unseen<!--{'.' * 2_000_000}--><style>p{{opacity:0}}</style>"),
    ],
    "mail.calendars": [
        part(
            "text/calendar",
            "BEGIN:VEVENT\nUID:unread\nSUMMARY:Claim\\, to\n day\nLOCATION:Hall\n"
            "X-ALT-DESC;FMTTYPE=text/html:<b>rich</b>\nEND:VEVENT\n",
        )
    ],
    "mail.direction": [
        mail("a \u202eezirp \u202dyour\u202c mialc\u202c b", "Subject: \u202eniw\n")
    ],
    "mail.domains": [
        html('<a href="http://a.example.co.uk">b.example.co.uk</a>'),
        html('<a href="http://one.co.uk">two.co.uk</a>'),
        mail(
            headers=f"Authentication-Results: {TRUSTED_SERVER}; dkim=pass\n"
            " header.d=xn--bcher-kva.example\nFrom: ann@bücher.example\n"
        ),
    ],
    "mail.encodings": [
        part("text/plain; charset=gb2312", "免费发票".encode("gbk")),
        part("text/plain", "Здравствуйте, получите ваш подарок сегодня".encode("cp1251")),
        part("text/html", "<meta charset=koi8-r>привет".encode("koi8-r")),
        part("text/plain", "caf=C3=A9 so= \nft", "Content-Transfer-Encoding: quoted-printable\n"),
        part(
            "text/plain", "begin 644 a\n%:&5L;&\\\n`\nend\n", "Content-Transfer-Encoding: x-uue\n"
        ),
        in_base64("text/plain", b"encoded words", b"-- \nThe list's footer, in plain text.\n"),
    ],
    "mail.headers": [
        mail("one", "Subject: =?utf-8?q?caf=C3?=\n =?utf-8?b?qQ==?= au lait\nSubject: second\n"),
        mail("two", "Subject: badly\nfolded line\nFrom: ann@example.org\n"),
        part("application/pdf; name*0*=utf-8''r%C3%A9; name*1=\"sum.pdf\""),
        "Subject: wide\n\nthree\n".encode("utf-16"),
        b"Subject: old\r\rline ends\r",
    ],
    "mail.limits": [
        mail("a " * 99_995 + "inside the limit and past it"),
        html("".join(f'<img src="//h{number}.example">' for number in range(502))),
    ],
    "mail.message": [
        mail(headers='From: "<boss@firm.example>" (a@b.example) <Ann@Example.org>\n'),
        mail(headers="From: <first@example.org> <last@example.org>\n"),
        multipart("mixed", part("text/plain", "a <plain> part"), html("<p>and a page")),
    ],
    "mail.mime": [
        multipart("digest", mail(mail("in a digest"), ""), part("TEXT/Plain (note)", "last")),
        part("multipart/mixed; boundary=b", "preamble\n--b\n\none\n--bb\ntwo\n--b--\nepilogue"),
        part("multipart/mixed", "no boundary"),
    ],
    "mail.plain_text": [
        part("text/plain; format=flowed; delsp=yes", "bro \nken\n> quo \n> ted\n"),
        mail(f"a\n-----BEGIN PGP SIGNATURE-----\n\n{'Ab1' * 20}\n-----END PGP SIGNATURE-----\nb"),
        mail("a\nbegin 644 note.exe\n%:&5L;&\\\n`\nend\nb"),
    ],
    "mail.smime": [signed(mail("signed words"))],
    "mail.html.boxes": [
        styled(
            "position:absolute;left:-9999px",
            "position:absolute;left:-99px",
            "height:0;overflow:hidden",
            "height:0;overflow:hidden;padding:9px",
            "clip-path:inset(50%)",
            "transform:scale(0)",
            "text-indent:-9999px",
        ),
        html('<img src="a"><p style="color:white;position:relative">over a picture'),
    ],
    "mail.html.cascade": [
        html(
            "<style>.a{display:none} #b{display:block} .c{display:none!important}"
            "@media print{.d{display:none}} @media screen{.e{display:none}}</style>"
            "<p class=a>one<p class=a id=b>two<p class=c style=display:block>three"
            "<p class=d>four<p class=e>five<p hidden>six"
        )
    ],
    "mail.html.finder": [
        html(
            "<style>.a{display:none} .B{display:none} i{display:none}</style>"
            "<p class='a c'>one<p class=b>two<p class=c>three<i>four</i>"
        )
    ],
    "mail.html.sheets": [
        html(
            "<style>.unused{color:white} .a,.other{display:none} .\\62{display:none}"
            ".c{.d{color:red}display:none}</style>"
            "<p class=a>one<p class=b>two<p class=c>three<p>four"
        )
    ],
    "mail.html.colours": [
        styled("color:#ededed", "color:#eaeaea", "color:oklab(0.99 0 0)", "color:hsl(0 0% 99%)"),
        styled("color:white;background:rgba(0,0,0,.01)", "color:white;background:rgba(0,0,0,.5)"),
        html("<font color=fefefe>one</font> <font color=nonsense>two</font>"),
    ],
    "mail.html.complexity": [
        html("<div>" * 500 + "<p hidden>too<script>a</script> deep"),
        html("<div><b>a</div></b>" * 500 + "<p hidden>not deep"),
        html(f"<p hidden {numbered(5000)}>many attributes"),
        html("<p hidden>a" * 400 + "<svg><title><i>markup in a title</title>"),
    ],
    "mail.html.declarations": [
        styled("font:bold 0/0 a", "font:400 12px a", "display:none;display:nonsense"),
        styled("background:#000", "margin:0 0 0 -9999px", "/* ; */ DISPLAY:NONE", "color:fff"),
    ],
    "mail.html.lengths": [
        styled(*(f"font-size:{size}" for size in ("2pt", "3pt", ".1em", "10%", "calc(9px - 8px)"))),
        styled("font-size:max(1px, 9px)", "font-size:1nonsense"),
    ],
    "mail.html.selectors": [
        html(
            "<style>div > .a, i + b, i ~ u, p[title] s, em:hover{display:none}"
            "q:not(.a){display:none}</style><q>quoted</q> "
            "<div><span class=a>one</span></div> <span class=a>two</span>"
            "<p title=t><i></i><b>three</b> <u>four</u> <s>five</s> <em>six</em>"
        )
    ],
    "mail.html.text": [
        html("<p>one<title>unread</title><p>t<b>w</b><!-- -->o&amp;<br>three<script>a</script>"),
        html("<bdo dir=rtl>ezirp</bdo> <form action=//form.example></form>"),
    ],
    "mail.html.visibility": [
        styled("opacity:0", "visibility:hidden", "font-size:2px", "font-size:3px"),
        styled("--a:none;display:var(--a)", "color:white;text-shadow:0 0 1px red"),
        styled("background:black;height:1px", "filter:opacity(0)", "color:white;background:url(a)"),
    ],
}

TOKENISING = {
    "tokens.disguises.hidden_text_tokens": [html(f"<p>shown<p hidden>{numbered(60)}")],
    "tokens.disguises.lookalike_tokens": [mail("𝐟𝐫𝐞𝐞 pr\u200bize p\u0430ypal \u202eniw")],
    "tokens.headers.address_tokens": [
        mail(headers="From: Ann <Ann@a.example>\nTo: bo+x@b.example\nCc: Cy <cy@c.example>\n")
    ],
    "tokens.headers.authentication_tokens": [
        mail(
            headers=f"Authentication-Results: {server}; spf=fail smtp.mailfrom=a.example;\n"
            " dkim=pass header.d=a.example; dmarc=pass header.from=a.example\nFrom: a@a.example\n"
        )
        for server in (TRUSTED_SERVER, "forged.example")
    ],
    "tokens.headers.layout_tokens": [
        mail(headers="Date: today\nX-Spam-Flag: YES\nList-Id: a\nPrecedence: bulk\nX-Other: b\n")
    ],
    "tokens.headers.received_tokens": [
        mail(headers="Received: from a.b.relay.example.org ([192.0.2.7]) by mx.example.net\n")
    ],
    "tokens.headers.word_tokens": [
        mail(
            headers=f"From: Ann Lee\nReply-To: Desk\nOrganization: {numbered(40)}\n"
            "X-Mailer: Post 2\nUser-Agent: Pigeon\nX-Other: unread\n"
        )
    ],
    "tokens.links.link_tokens": [
        mail("http://ann@192.0.2.7:81/a/b?c=d www.xn--bcher-kva.example https://%61.example"),
        html('<a href="shop.example.org/buy">bank.example.com</a> <a href="index.html">a</a>'),
    ],
    "tokens.lookalikes": [mail("p\u0430yp\u0430l \u0392ANK ᴘʀɪᴢᴇ 🅵🆁🅴🅴 việt привет")],
    "tokens.quotes": [
        mail("own\n> quoted\nagain\n-----Original Message-----\nold", "Subject: Re: a\n"),
        mail("own\nBegin forwarded message:\nother"),
        mail("all other", "Subject: Fwd: a\n"),
    ],
    "tokens.redirects": [
        mail(
            "https://go.example/?u=https%3A%2F%2Fone.example%2Fa https://go.example/amp/s/two.example"
            " https://go.example/?u=https-3A__three.example_b"
            " https://go.example/aHR0cDovL2ZvdXIuZXhhbXBsZQ"
        )
    ],
    "tokens.structure.attachment_tokens": [part('application/zip; name="Your Invoice.pdf.ZIP"')],
    "tokens.structure.limit_tokens": [mail(headers="X-Field: a\n" * 1001)],
    "tokens.structure.part_tokens": [
        part("text/plain; charset=UTF-8", "a", "Content-Transfer-Encoding: 8bit\n"),
        part("text/plain", "café"),
        mail("bare text", "X-Spam-Flag: NO\n"),
    ],
    "tokens.style.capital_tokens": [mail("WIN a PRIZE, OK Ann")],
    "tokens.style.edge_tokens": [mail(numbered(12), "Subject: first middle last\n")],
    "tokens.style.pair_tokens": [mail(numbered(220), "Subject: one two three\n")],
    "tokens.style.shape_tokens": [mail("WIN $500! Plain iPhone €9,99", "Subject: 50% OFF\n")],
    "tokens.subject_tags": [
        mail(headers=f"Subject: {tag} hello\n")
        for tag in ("[SPAM]", "***Spam 5.1***", "[EXTERNAL]", "【迷惑メール】", "[club]")
    ],
    # This is also the stage that stems, and that puts each token in its part of the layout.
    "tokens.tokenizer": [
        mail("Meetings, meeting\n> claimed meetings", "From: a@a.example\nSubject: Running late\n")
    ],
    "tokens.words": [
        mail(f"It's one_two, 3.5 {'x' * 50}"),
        mail(f"Straße ﬁne cafe\u0301 so\xadft 5€ 免费发票 สวัสดี {'é' * 50}"),
    ],
}

PARSING["mail.servers"] = PARSING["mail.authentication"]
STAGES = PARSING | TOKENISING
