from itertools import accumulate, pairwise

import pytest

from spamfilter.mail import parse
from spamfilter.tokens import Tokenizer, field_of, split_words
from spamfilter.tokens.quotes import split_body


@pytest.mark.parametrize(
    ("subject", "text", "own"),
    [
        ("", "> one\ntwo\n > three\n>> four\nfive > six", "two five six"),
        ("", "one\n---------- Forwarded message ---------\ntwo", "one"),
        ("", "one\n> two\nBegin forwarded message:\n> three\nfour", "one"),
        ("re", "one\n-----Original Message-----\ntwo", "one"),
        ("", "one\n-----Original Message-----\ntwo", "one original message two"),
        ("fwd", "one", ""),
        ("", "", ""),
    ],
)
def test_quoted_and_forwarded_words_are_not_the_senders_own(subject, text, own):
    words, own_words, others = split_body(text, subject.split())

    assert (words, own_words) == (split_words(text), own.split())
    assert sorted(own_words + others) == sorted(words)


def test_tokens_come_in_the_order_that_the_layout_gives():
    raw = b"From: ann@example.org\nSubject: Hello\n\n> old two\none two one\n"
    counts, _, layout = Tokenizer().tokenize(parse(raw))

    ends = [0, *accumulate(layout[:3]), len(counts)]
    own, other_body, header, structure = (list(counts)[a:b] for a, b in pairwise(ends))

    assert [(word, counts[word]) for word in own] == [("one", 2), ("two", 2)]
    assert {"old", "one two"} <= set(other_body)
    assert {"subject:hello", "from:@example.org"} <= set(header)
    assert set(map(field_of, structure)) == {"header", "type"}
