import pytest

from spamfilter.errors import SpamFilterError
from spamfilter.importers.sender_lists import MAX_LIST_BYTES, read_sender_list
from spamfilter.importers.sender_patterns import pattern_in
from spamfilter.terms import RuleKind

BOTH = {"ann@a.example": "allow", "bob@b.example": "allow"}
MIXED = {"ann@a.example": "allow", "@b.example": "block"}


@pytest.mark.parametrize(
    ("typed", "pattern"),
    [
        (" Ann <O'Neil@A.Example.> ", "o'neil@a.example"),
        ("mailto:ann+x@bücher.example", "ann+x@xn--bcher-kva.example"),
        *((typed, "@b.example") for typed in ("@B.example", "b.example", "*@b.example")),
        *((typed, "@b.example") for typed in ("*@*.b.example", "*.b.example", ".b.example")),
        ("*@*.ru", "@ru"),
        *((typed, None) for typed in ("", "@", "*@*", "ann", "ann@", "j.smith", "list.txt")),
        *((typed, None) for typed in ("a*@b.example", "a@b@c.example", "a b@c.example", "a@b")),
    ],
)
def test_a_pattern_has_one_spelling(typed, pattern):
    assert pattern_in(typed) == pattern


@pytest.mark.parametrize(
    "text",
    [
        "# Friends\n\nann@a.example  # Ann\r BOB@b.example \n",
        "ann@a.example, bob@b.example;",
        "ann@a.example bob@b.example",
        '"Lee, Ann (x@evil.example)" <ann@a.example>; Block <bob@b.example>',
        "- Ann: ann@a.example\n2. bob@b.example (Bob)",
        "Email\nann@a.example\nbob@b.example",
        "Ann,ann@a.example,555 0100\nB. Lee,bob@b.example,",
        "ann@a.example; Lee, Bob <bob@b.example>",
        'Name;E-mail;Notes\nAnn;ann@a.example;"not\nx@evil.example"\n;;\nBlock;bob@b.example;',
        "Name,E-mail 1 - Label,E-mail 1 - Value\nBoth,* Home,ann@a.example ::: bob@b.example",
        "BEGIN:VCARD\nFN:Zoë\nitem1.EMAIL;type=INTERNET:ann@\n a.example\nNOTE:x@evil.example\n"
        "END:VCARD\nbegin:vcard\nemail;ENCODING=QUOTED-PRINTABLE:bob=40b.example\nend:vcard",
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_list_is_read_as_people_save_it(text, encoding):
    found = read_sender_list(text.replace("\n", "\r\n").encode(encoding), RuleKind.ALLOW)

    assert (found.kinds, found.unread) == (BOTH, [])


@pytest.mark.parametrize(
    "text",
    [
        "welcomelist_from\tann@a.example # Ann\n  Blacklist_From *@b.example *@*.b.example",
        "whitelist_from ann@a.example\n#whitelist_from x@evil.example\nblocklist_from *.b.example",
        "allow  ann@a.example\nblock  @b.example",
        "allow Ann <ann@a.example>\nblock @b.example",
        "ann@a.example,Allow\nb.example,Block",
        "Note,Action,Sender\nAnn,Allowed.,ann@a.example\nAds,blocked,b.example",
    ],
)
@pytest.mark.parametrize("kind", [None, RuleKind.BLOCK])
def test_a_line_may_say_its_own_kind(text, kind):
    found = read_sender_list(text, kind)

    assert (found.kinds, found.unread) == (MIXED, [])


def test_every_line_that_is_not_understood_is_named_and_makes_no_rule():
    lines = [
        "whitelist_from ann@a.example news-*@b.example",
        "required_score 5.0",
        "whitelist_to list@c.example",
        "unwhitelist_from x@c.example",
        "whitelist_from_rcvd x@c.example c.example",
        "jo @gmail.com",
        "not an address",
        "blacklist_from ann@a.example",
        "blacklist_from",
    ]

    found = read_sender_list("\n".join(lines), RuleKind.ALLOW)

    assert found.kinds == {"ann@a.example": "allow"}
    assert [line.number for line in found.unread] == list(range(1, len(lines) + 1))
    assert "wildcard" in found.unread[0].reason


def test_a_list_over_the_limit_is_refused():
    with pytest.raises(SpamFilterError, match="Split it"):
        read_sender_list(b" " * (MAX_LIST_BYTES + 1), RuleKind.ALLOW)


@pytest.mark.parametrize(
    ("text", "patterns", "named"),
    [
        ("a@b.example, https://spam.example/, c@b.example", "a@b.example c@b.example", None),
        ("a@b.example; https://spam.example/; c.example", "a@b.example @c.example", None),
        ("b.example, https://spam.example/", "@b.example", None),
        ("block a@b.example, https://spam.example/", "a@b.example", None),
        ("Ann, a@b.example, https://spam.example/", "a@b.example", None),
        ('Name,E-mail\nAnn,"a@b.example, https://spam.example/"', "a@b.example", None),
        ("Ann,a@b.example,gmail.com", "a@b.example", "gmail.com"),
        ("Name,E-mail\nAnn,a@b.example;gmail.com", "a@b.example", "gmail.com"),
        ("a@b.example, 192.0.2.1", "a@b.example", "192.0.2.1"),
        ("a@b.example, bob, c@b.example", "a@b.example c@b.example", "bob"),
    ],
)
def test_nothing_that_may_be_a_sender_is_dropped_without_a_word(text, patterns, named):
    found = read_sender_list(text, RuleKind.BLOCK)

    assert list(found.kinds) == patterns.split()
    assert [line.text for line in found.unread] == [named or "https://spam.example/"]
    assert named or "write @spam.example." in found.unread[0].reason
