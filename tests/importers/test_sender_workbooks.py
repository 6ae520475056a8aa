import pytest

from spamfilter.errors import SpamFilterError
from spamfilter.importers.sender_lists import read_sender_list
from spamfilter.terms import RuleKind
from tests.support.workbooks import workbook

SENDERS = [["ann@example.org"], ["bob@example.org"]]


def test_of_two_sheets_of_senders_neither_is_taken():
    data = workbook(Friends=SENDERS, Pests=[["eve@example.net"]])

    with pytest.raises(SpamFilterError, match="sheets 'Friends', 'Pests'"):
        read_sender_list(data, RuleKind.BLOCK)


def test_senders_are_found_behind_a_longer_cover():
    cover = [["Title", "Our contacts"], ["Year", 2026], ["Ask", "office@example.com"]]

    found = read_sender_list(workbook(Front=cover, Sources=SENDERS), RuleKind.ALLOW)

    assert list(found.kinds) == ["ann@example.org", "bob@example.org"]
