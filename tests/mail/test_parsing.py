import base64
from datetime import UTC, datetime

import pytest

from spamfilter.mail import encodings, from_text, parse
from spamfilter.mail.headers import decode_header
from tests.support.mime import html, mail, multipart, tokens


@pytest.mark.parametrize(
    ("label", "codec", "text"),
    [
        ("us-ascii", "cp1252", "“café” €"),
        ("ISO-8859-1", "cp1252", "œuvre €"),
        ('"latin2"', "iso8859_2", "Łódź"),
        ("iso-8859-9", "cp1254", "ığ €"),
        ("koi8-r", "koi8_r", "привет"),
        ("tis-620", "cp874", "สวัสดี €"),
        ("iso-8859-8-i", "iso8859_8", "שלום"),
        ("gb2312", "gb18030", "發票 𠀀"),
        ("x-gbk", "gbk", "發票"),
        ("big5", "big5", "發票"),
        ("shift_jis", "cp932", "①会議"),
        ("cp932", "cp932", "①会議"),
        ("euc-jp", "euc_jp", "会議"),
        ("iso-2022-jp", "iso2022_jp_ext", "会議ｶﾅ"),
        ("ks_c_5601-1987", "cp949", "똠방각하"),
        ("cp949", "cp949", "똠방각하"),
        ("iso-2022-kr", "iso2022_kr", "회의"),
        ("utf-7", "utf-7", "Frösche"),
        ("utf8", "utf-8", "Frösche"),
        ("utf-16", "utf-16", "Frösche"),
        ("iso-8859-1", "utf-8-sig", "Frösche"),
        ("no-such-charset", "utf-8", "Frösche"),
        ("zlib", "utf-8", "Frösche"),
        ("iso-2022-cn", "ascii", "cheap loans"),
        ("x-user-defined", "ascii", "cheap loans"),
    ],
)
def test_a_charset_label_is_read_as_browsers_read_it(label, codec, text):
    data = text.encode(codec)
    assert parse(mail(data, content_type=f"text/plain; charset={label}")).text == text
    word = f"=?{label.strip(chr(34))}?B?{base64.b64encode(data).decode()}?="
    assert parse(mail(headers=f"Subject: {word}\n")).subject == text


@pytest.mark.parametrize(
    "meta",
    [
        '<meta charset="koi8-r">',
        "<META HTTP-EQUIV=Content-Type CONTENT='text/html; charset=KOI8-R'>",
    ],
)
def test_html_may_name_its_own_charset_where_the_header_does_not(meta):
    page = f"{meta}<p>привет"
    assert parse(mail(page.encode("koi8_r"), content_type="text/html")).text == "привет"
    assert parse(html(page)).text == "привет"


def test_a_page_that_can_say_utf_16_in_ascii_is_not_in_utf_16():
    assert parse(mail("<meta charset=utf-16>Zoë", content_type="text/html")).text == "Zoë"


def test_a_raw_header_in_a_stateful_charset():
    raw = mail("", "Subject: \x1b$B2q5D\x1b(B\n", "text/plain; charset=iso-2022-jp")
    assert parse(raw).subject == "会議"


def test_raw_bytes_in_headers_and_file_names_are_in_the_charset_of_the_text():
    attached = b'Content-Type: image/png; name="Fr\xf6sche.png"\n\n'
    raw = multipart(mail("Hello", content_type="text/plain; charset=iso-8859-1"), attached)
    message = parse(b"Subject: Fr\xf6sche\n" + raw)
    assert (message.subject, message.attachments[0].name) == ("Frösche", "Frösche.png")


@pytest.mark.parametrize(
    ("value", "subject"),
    [
        ("=?utf-8?q?caf=C3?=\n =?UTF-8?B?qQ==?= au lait", "café au lait"),
        ("=?utf-8?q?one?= and =?latin1?q?tw=F6_more?=", "one and twö more"),
        ("=?utf-8*en?b?Y2Fmw6k?=", "café"),
        ("=?utf-8?q?a=0D=0Ab=00=1B?=", "a b"),
        ("=?utf-8?x?unknown?=", "=?utf-8?x?unknown?="),
    ],
)
def test_encoded_words(value, subject):
    assert parse(mail(headers=f"Subject: {value}\n")).subject == subject


@pytest.mark.parametrize(
    ("encoding", "body", "text"),
    [
        ("base64", "Y2hlYXAgbG9hbg", "cheap loan"),
        ("BASE64 ", "Y2hl\r\nYXAg\r\nbG9hbg==\r\n", "cheap loan"),
        ("base64", "Y2hlYQ==\ncCBsb2Fu", "cheap loan"),
        ("base64", "Y2hlYXAgbG9hbiBmb3IgeW91IG5v!dw==", "cheap loan for you now"),
        ("base64", "Y2hl*YXAg bG9h!bg==", "cheap loan"),
        (
            "base64",
            "Y2hlYXAgbG9hbg==\n\nTo leave the list, reply.",
            "cheap loan To leave the list, reply.",
        ),
        ("base64", "This was never encoded.", "This was never encoded."),
        ("quoted-printable", "che=\r\nap lo= \nan =E2=82=ac 5 =ZZ", "cheap loan € 5 =ZZ"),
        ("unheard-of", "cheap loan", "cheap loan"),
    ],
)
def test_damaged_transfer_encodings_lose_no_words(encoding, body, text):
    message = parse(mail(body, f"Content-Transfer-Encoding: {encoding}\n"))
    assert " ".join(message.text.split()) == text


def test_flowed_text_is_rejoined():
    assert (
        parse(mail("che \nap", content_type="text/plain; format=flowed; delsp=yes")).text == "cheap"
    )


def test_of_alternatives_the_one_that_is_shown_is_read():
    assert parse(multipart(mail("decoy"), html("<p>shown"), subtype="alternative")).text == "shown"
    assert parse(multipart(mail("shown"), html(" "), subtype="alternative")).text == "shown"


def test_parts_and_forwarded_messages_are_read_in_order_without_the_preamble():
    forwarded = b"Content-Type: message/rfc822\n\n" + multipart(html("two"), boundary="bb")
    raw = multipart(mail("one"), forwarded, b"\nthree").replace(b"--b\n", b"preamble\n--b\n", 1)
    assert parse(raw + b"epilogue").text == "one\ntwo\nthree"


@pytest.mark.parametrize(
    ("declared", "used"),
    [
        ('boundary="a b"', "a b"),
        ('boundary="a\n b"', "a b"),
        ("BOUNDARY = a=b", "a=b"),
        ('boundary*0="a"; boundary*1="b"', "ab"),
        ("boundary=ab (a comment)", "ab"),
        ("boundary=ab\n charset=utf-8", "ab"),
    ],
)
def test_a_boundary_as_programs_declare_it(declared, used):
    body = f"--{used} \nContent-Transfer-Encoding: base64\n\nY2hlYXA=\n"  # and never closed
    assert parse(mail(body, content_type=f"multipart/mixed; {declared}")).text == "cheap"


@pytest.mark.parametrize(
    "parameter",
    [
        'filename="Zoë; 1.pdf"',
        'filename="=?utf-8?q?Zo=C3=AB;_1.pdf?="',
        "filename*=iso-8859-1''Zo%EB%3B%201.pdf",
        "filename*0*=utf-8''Zo%C3; filename*1*=%AB%3B; filename*2=\" 1.pdf\"",
    ],
)
def test_an_attachment_has_a_name_and_content_but_no_text(parameter):
    headers = f"Content-Disposition: attachment; {parameter}\nContent-Transfer-Encoding: base64\n"
    message = parse(multipart(mail("Hello"), mail("JVBERg==", headers, "application/pdf")))
    (attachment,) = message.attachments
    assert (attachment.name, attachment.content()) == ("Zoë; 1.pdf", b"%PDF")
    assert message.text == "Hello"


@pytest.mark.parametrize(
    ("raw", "subject", "text"),
    [
        (b"Subject: gas deal\r\nplease sign : today\r\n", "gas deal", "please sign : today"),
        (b"Subject: gas deal\nnote: sign it\nby monday\n", "gas deal", "note: sign it\nby monday"),
        (b"Subject: gas deal\nhttp://example.org\n", "gas deal", "http://example.org"),
        (b"Subject: gas deal\n  indented words\n", "gas deal", "indented words"),
        (b"Subject: gas deal\nto : all\nsign it\n", "gas deal", "to : all\nsign it"),
        (b"Subject: \nno subject", "", "no subject"),
        (b"To: a,\nb@example.org\nSubject: badly folded\n\nHello", "badly folded", "Hello"),
        (b"Subject : old style\nFrom: a@example.org\n\nHello", "old style", "Hello"),
        (b"Winner: call now", "", "Winner: call now"),
        (from_text("Subject: only text"), "", "Subject: only text"),
        (b"", "", ""),
    ],
)
def test_where_the_header_ends(raw, subject, text):
    message = parse(raw)
    assert (message.subject, message.text) == (subject, text)


@pytest.mark.parametrize(
    "sender",
    [
        "Real@Example.org",
        '"Bank <help@example.com>" <real@example.org>',
        "=?utf-8?q?=3Chelp=40example=2Ecom=3E?= real@example.org",
        "real@example.org (help@example.com)",
    ],
)
def test_a_display_name_cannot_pose_as_the_address(sender):
    assert parse(f"From: {sender}\n\n".encode()).sender_address == "real@example.org"


@pytest.mark.parametrize(
    ("received", "date", "day"),
    [
        ("by a; Tue, 3 Mar 2020 01:00:00 +0100", "2 Mar 2020 00:00 GMT", 3),
        ("by a", "2 Mar 2020 00:00 GMT", 2),
        ("by a; 3 Mar 2999 00:00 GMT", "2 Mar 2020 00:00 -0000", 2),
        ("by a; 31 Feb 2020 00:00 GMT", "1 Jan 0001 00:00 +9999", None),
    ],
)
def test_arrival_is_the_topmost_received_else_the_date_and_never_in_the_future(received, date, day):
    headers = f"Received: {received}\nReceived: by b; 1 Mar 2020 00:00 GMT\nDate: {date}\n"
    assert parse(mail(headers=headers)).arrived == (day and datetime(2020, 3, day, tzinfo=UTC))


@pytest.mark.parametrize("label", ["", "; charset=unknown-8bit"])
@pytest.mark.parametrize(
    ("codec", "text"),
    [
        ("cp1252", "Für Geschäftskunden gibt es größere Beträge – ohne Prüfung"),
        ("cp1250", "Zażółć gęślą jaźń, pożyczka bez zaświadczeń"),
        ("koi8_r", "Получите дешёвый кредит сегодня без справок"),
        ("cp1253", "Πάρτε φθηνό δάνειο σήμερα χωρίς εγγύηση"),
        ("cp874", "สมัครเงินกู้วันนี้ไม่ต้องมีผู้ค้ำประกัน"),
        ("gb18030", "请尽快领取发票和代金券，我们公司提供优惠"),
        ("big5", "請盡快領取發票和代金券，我們公司提供優惠"),
        ("cp932", "来週の会議の資料を送ります"),
        ("iso2022_jp", "来週の会議の資料を送ります"),
        ("cp949", "저금리 대출을 지금 바로 받으세요"),
        ("utf-8", "£5"),
        ("cp1252", "Houses rise £1,100 a week"),
        ("euc_jp", "来週の会議の資料を送ります"),
    ],
)
def test_text_with_no_known_charset_is_detected(codec, text, label):
    data = text.encode(codec)
    message = parse(b"Subject: %b\n" % data + mail(data, content_type=f"text/plain{label}"))
    assert (message.subject, message.text) == (text, text)
    assert parse(b"Subject: %b\n\nHello" % data).subject == text
    assert "charset:undeclared" in tokens(mail(data, content_type=f"text/plain{label}"))


def test_the_undeclared_words_of_a_header_share_one_detection(monkeypatch):
    seen = []
    monkeypatch.setattr(encodings, "detect_charset", lambda data: seen.append(data) or "cp1251")
    subject = b"=?x?q?=E4=E0_?= =?utf-8?q?=C3=A9?= or =?y?q?=ED=E5=F2?="
    assert decode_header(subject) == "да é or нет"
    assert len(seen) == 1


@pytest.mark.parametrize("text", ["GIF89a Выиграйте миллион", "Выиграйте\x01\x02\x03 миллион"])
def test_undeclared_utf_8_that_poses_as_a_binary_file_is_still_read(text):
    assert "миллион" in parse(mail(text.encode(), content_type="text/plain")).text
