import json
from collections import Counter

import pytest

from spamfilter.errors import SpamFilterError
from spamfilter.importers import Mail, TableOptions, read_corpus, read_path
from tests.support.workbooks import workbook

ROWS = [("ham", "Café at ten, then?"), ("spam", 'Win £5; say "YES" now'), ("ham", "ok")]
CSV = 'ham,"Café at ten, then?"\nspam,"Win £5; say ""YES"" now"\nham,ok\n'


def lines(pattern, spam="spam", ham="ham"):
    return "".join(
        pattern.format(label=spam if label == "spam" else ham, text=text) + "\n"
        for label, text in ROWS
    )


@pytest.fixture
def rows(make):
    def read(content, name="table.csv", **options):
        entries = read_corpus(make.file(name, content), TableOptions(**options))
        return [(e.label, e.raw.decode()[1:]) if isinstance(e, Mail) else e.reason for e in entries]

    return read


@pytest.mark.parametrize(
    "content",
    [
        CSV,
        "label,text\n" + CSV,
        ("Label,Text\n" + CSV).replace("\n", "\r\n").encode("utf-8-sig"),
        CSV.replace("\n", "\r").encode("utf-16"),
        CSV.encode("cp1252"),
        "Messages of the month\nExported,March 2026\n\nlabel,text\n" + CSV + ",\n \n",
        "sep=,\nKategorie,Inhalt\n" + CSV,
        "label,text\n" + CSV.replace("ham,ok", "label,text\nham,ok"),
        CSV.replace('m,"', 'm, "'),
        "v1,v2,,,\n" + lines("{label},{text},,"),
        lines("{label},{text}"),
        "text,label\n" + lines("{text},{label}"),
        lines("{label}\t{text}", "SPAM", " Ham"),
        lines("{text}|{label}", "1.0", "0.0"),
        "message\tspam\n" + lines("{text}\t{label}", "TRUE", "false"),
        "id\tdate\tclass\tbody\n" + lines("17\t2 March 2026\t{label}\t{text}", "Spam", "not spam"),
        "\tlabel\ttext\tlabel_num\n" + lines("7\t{label}\t{text}\t1"),
        "// export\n" + "\n".join(json.dumps({"sms": t, "spam": c == "spam"}) for c, t in ROWS),
        json.dumps([{"label": label, "text": text} for label, text in ROWS], indent=1),
    ],
)
def test_a_table_as_people_save_it(rows, content):
    assert rows(content) == ROWS


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1252", "You have won £1000"),
        ("cp1250", "Pożyczka bez zaświadczeń już dziś"),
        ("cp1251", "Выиграйте миллион сейчас"),
        ("cp1253", "Πάρτε φθηνό δάνειο σήμερα"),
        ("cp932", "来週の会議の資料を送ります"),
        ("gbk", "请尽快领取发票和代金券"),
        ("utf-8", "£5"),
        ("utf-16", "Выиграйте, 来週"),
        ("utf-32", "Выиграйте, 来週"),
    ],
)
def test_the_encoding_is_detected_however_late_it_shows(rows, encoding, text):
    content = "label,text\n" + f"ham,{'See you at ten. ' * 100}\n" * 200 + f'spam,"{text}"\n'
    assert rows(content.encode(encoding))[-1] == ("spam", text)


def test_a_workbook_with_a_cover_sheet_a_title_and_a_margin(rows):
    table = [(None, text, int(label == "spam")) for label, text in ROWS]
    data = workbook(About=[["Notes"]], Data=[["March"], [], [None, "text", "spam"], *table])
    assert rows(data, "a.xlsx") == ROWS


@pytest.mark.parametrize("name", ["Source data", "Comments", "March"])
def test_among_several_sheets_of_mail_one_must_be_named(rows, name):
    data = workbook(**{name: ROWS, "Sample": ROWS[:2]})

    with pytest.raises(SpamFilterError, match=f"sheets '{name}', 'Sample'. Name the one"):
        rows(data, "a.xlsx")
    assert rows(data, "a.xlsx", sheet=name.lower()) == ROWS
    assert rows(data, "a.xlsx", sheet="Sample") == ROWS[:2]
    with pytest.raises(SpamFilterError, match="no sheet 'May'"):
        rows(data, "a.xlsx", sheet="May")


def test_a_sheet_without_mail_is_left_out_by_name(make):
    counts = [["label", "count"], ["spam", 2], ["ham", 3]]
    texts = [["text"], *([text] for _, text in ROWS)]

    entries = list(read_path(make.file("a.xlsx", workbook(Counts=counts, Mail=texts))))

    assert sum(isinstance(entry, Mail) for entry in entries) == len(ROWS)
    assert {e.folder for e in entries if not isinstance(e, Mail)} == {"sheet 'Counts'"}


def test_of_two_sheets_of_bare_texts_neither_is_taken(make):
    texts = [[text] for _, text in ROWS]

    [skipped] = read_path(make.file("a.xlsx", workbook(Spam=texts, Ham=texts[:2])))

    assert "sheets 'Spam', 'Ham'" in str(skipped.reason)


@pytest.mark.parametrize("separator", ["\t", ","])
def test_a_stray_quote_swallows_no_rows(rows, separator):
    expected = [("ham", '"Hello there'), ("spam", "Win now"), ("ham", 'He said "no" again')]
    assert rows("".join(f"{label}{separator}{text}\n" for label, text in expected)) == expected


def test_text_may_be_long_and_span_lines(rows):
    text = "many words\n" * 20_000 + "end"
    assert rows(f'label,text\nspam,"{text}"\nham,ok\n') == [("spam", text), ("ham", "ok")]


def test_a_bad_row_is_named_even_if_it_is_the_first(rows):
    first, *rest = rows("See you at the station,oops\n" + lines("{text},{label}") + ",spam\n")
    assert first.startswith("Row 1 is labelled 'oops'")
    assert rest == [*ROWS, "Row 5 has no text. Fill it in, or remove the row."]
    assert "no JSON object" in rows('{"text": "a b", "label": 1}\n{"text": \n')[1]


@pytest.mark.parametrize(
    ("content", "message", "options", "first"),
    [
        (
            "subject,body,label\nBig news,Win it now,spam\n",
            "'subject'.*'body'.*TEXT_COLUMN",
            {"text_column": "BODY"},
            ("spam", "Win it now"),
        ),
        (
            "a,b,text\n1,0,Win it now\n0,1,See you\n",
            "1 'a'.*2 'b'.*LABEL_COLUMN",
            {"label_column": "2"},
            ("ham", "Win it now"),
        ),
        (
            "label,text\nbad,Win it now\ngood,See you\n",
            "'bad', 'good'.*SPAM_VALUE",
            {"spam_value": "Bad"},
            ("spam", "Win it now"),
        ),
        (
            "text,is_ham\nWin it now,0\nSee you,1\n",
            "SPAM_VALUE",
            {"spam_value": "0"},
            ("spam", "Win it now"),
        ),
        (
            "label,text\nspam,Fünf Autos für Sie\nham,Bis später\n".encode("utf-16-le"),
            "ENCODING",
            {"encoding": "utf-16-le"},
            ("spam", "Fünf Autos für Sie"),
        ),
    ],
)
def test_what_is_ambiguous_stops_until_a_flag_settles_it(rows, content, message, options, first):
    with pytest.raises(SpamFilterError, match=message):
        rows(content)
    assert rows(content, **options)[0] == first


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"text_column": "body"}, "no column 'body'.*'text'"),
        ({"text_column": "label"}, "holds the labels"),
        ({"spam_value": "junk"}, "never says 'junk'"),
        ({"encoding": "klingon"}, "ENCODING"),
    ],
)
def test_a_wrong_flag_is_explained(rows, options, message):
    with pytest.raises(SpamFilterError, match=message):
        rows("label,text\n" + CSV, **options)


def test_a_table_of_customers_is_no_corpus(rows):
    with pytest.raises(SpamFilterError, match="which column holds the text"):
        rows("Gender,Age,Purchased\nMale,19,0\nFemale,35,1\n")


@pytest.mark.parametrize("content", [CSV, "text\n" + lines("{text}")])
def test_as_a_path_a_table_needs_and_gives_no_labels(make, content):
    entries = read_path(make.file("a.csv", content))
    assert [(e.label, e.raw.decode()[1:]) for e in entries] == [(None, text) for _, text in ROWS]


@pytest.mark.parametrize(("name", "ham"), [("SMSSpamCollection", 4827), ("sms-kaggle.csv", 4825)])
def test_both_sms_files_load_whole(need_data, name, ham):
    entries = list(read_corpus(need_data(name)))
    assert Counter(entry.label for entry in entries) == {"spam": 747, "ham": ham}
    texts = b"".join(entry.raw for entry in entries).decode()
    assert "£1.50" in texts
    assert "miss someone, the person is definitely special for u..... But if the person" in texts


@pytest.mark.parametrize(
    "pattern", ["{label},{text}", "{text};{label}", "{n},{text},{flag}", "{label},{text},,,"]
)
def test_rows_between_two_stray_quotes_are_named_with_their_line(rows, pattern):
    texts = [f"message number {n}" for n in range(200)]
    texts[5] = '"two\nlines"'
    texts[29], texts[169] = '"opens here', 'closes here"'
    table = [
        pattern.format(n=n, text=text, label=("ham", "spam")[n % 2], flag=n % 2)
        for n, text in enumerate(texts)
    ]
    *read, warning = rows("\r\n".join(table))
    assert "opens on line 31 and closes on line 171" in warning
    assert len(read) == 59
    assert ("spam", "two\nlines") in read


@pytest.mark.parametrize("text", ["Hello,\n1, 2 and 3", "Dear Ann,\nspam, again?\nYours,\nBo"])
def test_a_text_of_several_lines_is_no_stray_quote(rows, text):
    table = "".join(f"{n % 2},message number {n}\n" for n in range(20)) + f'1,"{text}"\n'
    assert rows(table)[20:] == [("spam", text)]
