import random
import re
import tracemalloc
from itertools import chain, repeat

import pytest

from spamfilter.importers import LeftOut, Mail, mbox, read_path


@pytest.mark.parametrize(
    "separator",
    [
        "From - Fri Aug 24 11:55:47 2018",
        "From 1277085061787347926@xxx Tue Aug 05 08:00:23 +0000 2008",
        "From zoë@example.org  Mon Mar  2 10:00:00 2026",
        "From sender@example.org 2026-03-02 09:00:00",
        "From - sender@example.org  Mon Mar 02 2026 09:00:00 GMT+0100",
        "From - Mon Mar 02 2026 09:00:00 GMT+0100 (Central European Standard Time)",
        "From sender@example.org Mo., 2. März 2026 09:00",
        "From - 3/2/2026, 9:00:00 AM",
        "From sender@example.org",
        "From ",
    ],
)
@pytest.mark.parametrize("line_end", [b"\n", b"\r\n"])
def test_each_writers_separator_splits(make, separator, line_end):
    make.separator = f"{separator}\n".encode()
    path = make.file("box", make.mbox("one", "two").replace(b"\n", line_end))
    assert list(read_path(path)) == [
        Mail(f"{path}#1", make.message("one").replace(b"\n", line_end)),
        Mail(f"{path}#2", make.message("two").replace(b"\n", line_end)),
    ]


@pytest.mark.parametrize(
    "body",
    [
        "Hello,\n\nFrom my side all is ready.",
        "Hello,\n\nFrom Monday we open at 9:00\nDate: to be fixed",
        "Hello,\n\nFrom \nhere on",
        "The log said:\n\nFrom root@example.org Mon Mar  2 09:00:00 2026\nand no more.",
    ],
)
def test_an_unescaped_from_line_stays_in_its_body(make, body):
    first = make.message("one", body=body)
    entries = read_path(make.file("box", make.mbox(first, "two")))
    assert [entry.raw for entry in entries] == [first, make.message("two")]


def test_escapes_are_taken_back(make):
    path = make.file("a.mbox", make.mbox(make.message("one", body=">From me\n>>From you")))
    assert list(read_path(path)) == [
        Mail(str(path), make.message("one", body="From me\n>From you"))
    ]


def test_a_file_is_an_mbox_only_if_it_begins_with_a_separator(make):
    raw = make.message("digest", body=make.mbox("one", "two").decode())
    assert [entry.raw for entry in read_path(make.file("a.mbox", raw))] == [raw]
    (poem,) = read_path(make.file("poem", "From here\nFrom there\n"))
    assert poem.raw == b"\nFrom here\nFrom there\n"


def test_messages_that_thunderbird_expunged_are_left_out(make):
    statuses = ["0001", "0009", "0001\nX-Mozilla-Status2: 00200000", "zzzz"]
    box = make.mbox(*(make.message("s", f"X-Mozilla-Status: {status}\n") for status in statuses))
    entries = read_path(make.file("Inbox", box))
    assert [type(entry) for entry in entries] == [Mail, LeftOut, LeftOut, Mail]


def test_the_split_does_not_depend_on_where_blocks_end(make):
    rng = random.Random(1)
    for _ in range(100):
        bodies = ["\nFrom me\n" * rng.randrange(600) for _ in range(rng.randrange(1, 8))]
        messages = [make.message("s", body=body) for body in bodies]
        data, size = make.mbox(*messages), rng.randrange(60, 3000)
        blocks = [data[start : start + size] for start in range(0, len(data), size)]
        expected = [raw + b"\n" if len(raw) < 3000 else None for raw in messages]
        assert [raw for raw, _ in mbox.split(blocks, 3000)] == expected


def test_one_endless_line_is_passed_over_without_being_held(make):
    endless = repeat(b"x" * 65_536, 500)
    blocks = chain([make.mbox("huge")], endless, [b"\n\n" + make.mbox("next")])
    tracemalloc.start()
    found = [raw for raw, _ in mbox.split(blocks, 100_000)]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found == [None, make.message("next") + b"\n"]
    assert peak < 2_000_000


@pytest.mark.parametrize("above", ["", "Return-Path: <sender@example.org>\n"])
@pytest.mark.parametrize("count", [1, 2])
def test_a_writer_that_escapes_every_from_loses_no_sender(make, above, count):
    raw = make.message("one", above, "Fromage\n>From: quoted\nFrom here on")
    escaped = re.sub(rb"(?m)^(>*From)", rb">\1", raw)
    entries = read_path(make.file("box", make.mbox(*[escaped] * count)))
    assert [entry.raw for entry in entries] == [raw] * count


def test_a_quoted_from_field_in_a_body_stays_quoted(make):
    raw = make.message("one", body=">From: ann@example.org")
    assert [entry.raw for entry in read_path(make.file("a.mbox", make.mbox(raw)))] == [raw]
