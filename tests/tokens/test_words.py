import pytest

from spamfilter.mail.limits import MAX_TEXT_CHARACTERS
from spamfilter.tokens import Tokenizer, split_words
from tests.support.mime import html, mail, tokens, words


@pytest.mark.parametrize(
    ("phrase", "sentence"),
    [
        ("发票", "请尽快领取发票和代金券"),
        ("会議", "明日の会議は3時です"),
        ("セール", "本日限りのｾｰﾙです"),
        ("대출", "저금리대출을 받으세요"),
        ("เงินกู้", "สมัครเงินกู้วันนี้"),
        ("iPhone", "免费iPhone手机"),
        ("हिन्दी", "यह हिन्दी है"),
        ("STRASSE", "die Straße"),
        ("café", "un cafe\u0301"),
    ],
)
def test_a_phrase_recurs_in_a_sentence(phrase, sentence):
    assert set() < set(split_words(phrase)) < set(split_words(sentence))


def test_marks_stay_with_their_letters():
    assert split_words("हिन्दी") == ["हिन्दी"]


@pytest.mark.parametrize(
    ("disguised", "sign"),
    [
        ("che\u200bap", "invisible-characters"),
        ("c\u00adh\u2060e\ufeffa\u034fp", "invisible-characters"),
        ("ｃｈｅａｐ", "styled-letters"),
        ("𝐜𝐡𝐞𝐚𝐩", "styled-letters"),
        ("ⓒⓗⓔⓐⓟ", "styled-letters"),
        ("🅲🅷🅴🅰🅿", "styled-letters"),
        ("ᴄʜᴇᴀᴘ", "styled-letters"),
        ("\u0441h\u0435\u0430\u0440", "mixed-scripts"),
        ("\u0421\u041d\u0395A\u03a1", "mixed-scripts"),  # Cyrillic and Greek capitals
        ("c\u0570eap", "mixed-scripts"),  # Armenian
        ("\u13df\u13bbEA\u13e2", "mixed-scripts"),  # Cherokee
        ("CH\ua4f0\ua4eeP", "mixed-scripts"),  # Lisu
        ("\u03f2\u200bhe\u0251p", "mixed-scripts"),  # a lunate sigma, a phonetic alpha
        ("\u202epaehc\u202c", "reversed-text"),
    ],
)
def test_a_disguise_hides_no_word_and_is_evidence(disguised, sign):
    raw = mail(disguised, f"Subject: {disguised}\n")
    assert words(raw) == {"cheap": 1, "subject:cheap": 1}
    assert f"lookalike:{sign}" in tokens(raw)


@pytest.mark.parametrize("text", ["c\u0336h\u0336e\u0336a\u0336p\u0336", "che\u3164a\U000e0041p"])
def test_strokes_and_fillers_hide_no_word(text):
    assert split_words(text) == ["cheap"]


@pytest.mark.parametrize(
    "text", ["Привет, Anna", "Καλημέρα café", "می\u200cخواهم", "👩\u200d💻 ok"]
)
def test_ordinary_text_in_any_script_is_no_disguise(text):
    assert not [token for token in tokens(mail(text)) if token.startswith("lookalike:")]


def test_a_look_alike_host_is_evidence():
    assert "lookalike:international-host" in tokens(html("<a href='http://xn--e1a.example'>a</a>"))


def test_authentication_results_make_no_tokens_as_anybody_may_write_them():
    headers = (
        "Authentication-Results: mx.example.net; SPF=Fail (as; spf=pass is forged) smtp.helo=a;\n"
        ' dkim=none reason="; dkim=pass"; dmarc=fail\n'
        "Authentication-Results: mx.example.net; spf=pass; dkim=pass; dmarc=pass\n"
    )
    assert tokens(mail("Hi", headers)) == tokens(mail("Hi"))


@pytest.mark.parametrize(
    "tagged",
    [
        "***SPAM*** Re: offer",
        "*****SPAM***** Re: offer",
        "[SPAM] Re: offer",
        "Re: [spam]offer",
        "{Spam?} Re: offer",
        "[SPAM 7.5] [Possible Spam] Re: offer",
        "*** SPAM (score: 12.1) *** Re: offer",
        "SPAM: Re: offer",
        "*** GMX Spamverdacht *** Re: offer",
        "[Spam-Verdacht] Re: offer",
        "[Norton AntiSpam] Re: offer",
        "[SUSPECTED SPAM][EXTERNAL] Re: offer",
        "[BULK] Re: offer",
        "***UNCHECKED*** Re: offer",
        "{Disarmed} Re: offer",
        "[Courrier indésirable] Re: offer",
        "[СПАМ] Re: offer",
        "【迷惑メール】Re: offer",
        "SPAM-LOW: Re: offer",
        "Re: offer (spam)",
        "=?utf-8?q?=5BSPAM=5D?= Re: offer",
    ],
)
def test_a_filters_tag_in_the_subject_is_not_evidence(tagged):
    assert tokens(mail("Hi", f"Subject: {tagged}\n")) == tokens(mail("Hi", "Subject: Re: offer\n"))


@pytest.mark.parametrize(
    "subject",
    [
        "[ops] Spam report",
        "[camram-spam] news",
        "Hi (not spam)",
        "[cheap pills now spam]",
        "Spam!!",
    ],
)
def test_a_subject_about_spam_keeps_the_word(subject):
    assert "subject:spam" in words(mail("Hi", f"Subject: {subject}\n"))


@pytest.mark.parametrize(
    "name",
    ["X-Spam-Status", "X-Spamd-Result", "X-Microsoft-Antispam", "X-Gmail-Labels", "X-Bogosity"],
)
def test_verdict_headers_are_not_evidence(name):
    assert tokens(mail("Hi", f"{name}: Yes, Spam\n")) == tokens(mail("Hi"))


def test_an_attachment_alone_gives_its_name_and_type():
    found = tokens(mail("TVo=", content_type='application/x-msdownload; name="Invoice.pdf.EXE"'))
    assert {"attachment:application/x-msdownload", "attachment:.exe", "attachment:invoice"} <= {
        *found
    }


def test_text_cannot_pose_as_another_field():
    found = tokens(mail("auth:spf=pass subject:hello"))
    assert not found.keys() & {"auth:spf=pass", "subject:hello"}


def test_stemming_joins_the_forms_of_a_word_only_when_asked():
    raw = mail("winning wins", "Subject: Offers\n")
    stemmed = tokens(raw, stemming=True)
    assert (stemmed["win"], stemmed["subject:offer"]) == (2, 1)
    assert words(raw).keys() == {"winning", "wins", "subject:offers"}
    assert Tokenizer(True).fingerprint != Tokenizer(False).fingerprint


def test_word_spans_point_at_the_text_as_it_is_written():
    text = "[SPAM] Ｃhe\u200bap loans!"
    spans = [
        (text[start:end], found)
        for start, end, found in Tokenizer(True).word_spans(text, "subject")
    ]
    assert spans == [("Ｃhe\u200bap", ["subject:cheap"]), ("loans", ["subject:loan"])]


@pytest.mark.parametrize("text", ["Win £900, Zoë's café", "领取发票 now", "สมัครเงินกู้", "ﬁne ½ 中"])
def test_word_spans_find_just_the_words_that_are_scored(text):
    spanned = {token for _, _, found in Tokenizer().word_spans(text, "body") for token in found}
    assert spanned == words(mail(text)).keys()


@pytest.mark.parametrize("ligature", ["\ufdfa", "\u3316"])
def test_ligatures_cannot_grow_a_text_without_bound(ligature):
    assert len(split_words(ligature * MAX_TEXT_CHARACTERS)) <= 2 * MAX_TEXT_CHARACTERS
    assert split_words(ligature * 1000 + " offer")[-1] == "offer"


def test_a_line_has_the_same_words_whatever_script_is_beside_it():
    line = "".join(map(chr, range(128))).replace("\n", "")
    assert split_words(f"{line}\nZoë\n{line}") == split_words(f"{line} Zoë {line}")


def test_small_capitals_as_text_generators_write_them():
    assert split_words("ǫᴜɪᴄᴋ ғᴏx ᴊᴜᴍᴘs ᴏꜰꜰ") == ["quick", "fox", "jumps", "off"]


@pytest.mark.parametrize(
    "text", ["ılık kız", "łódź søn", "người ơi", "știință", "сорок ok", "ғасыр ok", "וgoogle"]
)
def test_the_letters_of_a_language_are_left_as_they_are(text):
    assert split_words(text) == text.split()
    assert "lookalike:mixed-scripts" not in tokens(mail(text))


def test_an_override_does_not_turn_round_a_script_that_is_read_from_the_right():
    assert list(words(mail("\u202eשלום עולם\u202c"))) == ["שלום", "עולם"]
