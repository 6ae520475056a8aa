import json
import re
from ipaddress import ip_network

import pytest

from spamfilter.config import load_config
from spamfilter.errors import SpamFilterError

# Each list as it is typed, and as it is read.
LISTS = {
    "allowed_hosts": (
        ["https://Mail.Example.org:8443/", "bücher.example."],
        ["mail.example.org", "xn--bcher-kva.example"],
    ),
    "trusted_proxies": (["::1", "10.0.0.0/8"], [ip_network("::1"), ip_network("10.0.0.0/8")]),
    "trusted_authserv": (["MX.a.example.", "*.b.example"], ["mx.a.example", "*.b.example"]),
    "account_domains": (["@A.example", "bu\u0308cher.example"], ["a.example", "bücher.example"]),
    "imap_hosts": (
        ["[::1]", "imap.example.org", "10.0.0.5:1993", "[::2]"],
        ["[::1]", "imap.example.org", "10.0.0.5:1993", "[::2]"],
    ),
}
SPELLINGS = {
    "JSON": json.dumps,
    "commas": ",".join,
    "spaces": " ".join,
    "commas and spaces": lambda items: f" {', '.join(items)}, ",
    "lines": "\n".join,
    "single quotes": str,
    "JSON whose quotes a shell took": lambda items: f"[{', '.join(items)}]",
}


@pytest.fixture
def from_file(home):
    def read(name, value):
        home.mkdir(exist_ok=True)
        (home / "config.toml").write_text(f"{name} = {json.dumps(value)}")
        return getattr(load_config(), name)

    return read


@pytest.fixture
def from_variable(monkeypatch):
    def read(name, typed):
        with monkeypatch.context() as patch:
            patch.setenv(f"SPAMFILTER_{name.upper()}", typed)
            return getattr(load_config(), name)

    return read


@pytest.mark.parametrize("name", LISTS)
@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_list_reads_the_same_in_every_spelling(name, spelling, from_file, from_variable):
    (typed, meant), spell = LISTS[name], SPELLINGS[spelling]
    for part in (slice(None), slice(1, 2)):
        assert from_variable(name, spell(typed[part])) == meant[part]
        assert from_file(name, spell(typed[part])) == meant[part]
        assert from_file(name, typed[part]) == meant[part]


@pytest.mark.parametrize("name", LISTS)
def test_a_variable_can_empty_a_list_but_an_empty_variable_is_not_set(
    name, from_file, from_variable
):
    typed, meant = LISTS[name]
    assert from_file(name, []) == []
    from_file(name, typed)
    assert (from_variable(name, "[]"), from_variable(name, "")) == ([], meant)


@pytest.mark.parametrize("name", LISTS)
@pytest.mark.parametrize("wrong", ['["10.0.0.1"', '"10.0.0.1"]', '{"a": 1}', "*", [1], [["a"]], 5])
def test_a_malformed_list_is_refused_with_an_example(name, wrong, from_file, from_variable):
    remedy = rf"'{name}' is wrong: list .*, such as \[.* SPAMFILTER_{name.upper()}"
    with pytest.raises(SpamFilterError, match=remedy):
        from_variable(name, str(wrong).replace("'", '"'))
    with pytest.raises(SpamFilterError, match=remedy):
        from_file(name, wrong)


@pytest.mark.parametrize(
    ("name", "typed", "meant"),
    [
        ("workers", 3, 3),
        ("imap_newest", 5e3, 5000),
        ("lock_timeout", 0.5, 0.5),
        ("site_model", True, True),
        ("site_model", "Off", False),
        ("smtp_host", "::1", "::1"),
        ("smtp_from", "Filter <filter@example.org>", "filter@example.org"),
        ("smtp_password", ' ["a", b] ', ' ["a", b] '),
        ("public_url", "https://example.org/spam/", "https://example.org/spam"),
    ],
)
def test_other_values_read_the_same_from_both(name, typed, meant, from_file, from_variable):
    for value in (from_variable(name, str(typed)), from_file(name, typed)):
        assert (value, type(value)) == (meant, type(meant))


@pytest.mark.parametrize(
    ("name", "wrong", "remedy"),
    [
        ("workers", 1.5, "a whole number of 1 or more"),
        ("smtp_port", 70000, "from 1 to 65535"),
        ("imap_daily_megabytes", "inf", "a number of 0 or more"),
        ("lock_timeout", "nan", "from 0.001 to 3600"),
        ("site_model", "maybe", "true or false"),
        ("smtp_password", 1234, "in quotes"),
        ("smtp_host", "smtp.example.org:587", "set smtp_port"),
        ("public_url", "example.org", "https://example.org"),
        ("imap_oauth_urls", '{"a": ["http://a.example/", "https://a.example/"]}', "https://"),
        ("imap_oauth_urls", '{"a": ["https://a.example/"]}', "two addresses"),
        ("imap_oauth_urls", "https://a.example/", "as JSON"),
    ],
)
def test_another_wrong_value_is_refused_with_the_remedy(name, wrong, remedy, from_file):
    with pytest.raises(SpamFilterError, match=re.escape(remedy)):
        from_file(name, wrong)
