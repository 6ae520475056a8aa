import pytest

from spamfilter.app.accounts.accounts import Store
from spamfilter.app.messages.add import add_mail
from spamfilter.app.scoring.servers import trusted_servers
from spamfilter.app.senders.rules import change_rules
from spamfilter.app.senders.servers import update_servers
from spamfilter.app.upkeep.refresh import refresh
from spamfilter.config import load_config
from spamfilter.errors import SpamFilterError
from spamfilter.importers import Mail
from tests.support.senders import SERVER, received, results
from tests.support.steps import stored_states


@pytest.fixture
def configured():
    return ""


def mails(count, servers, domains=30, label=None):
    """Messages with a header from each of the servers; {} in a name is 0, 1 or 2 in turn."""
    addresses = [f"a@d{number % domains}.example" for number in range(count)]
    tops = [
        "".join(results(address, "pass", name.format(number % 3)) for name in servers)
        for number, address in enumerate(addresses)
    ]
    return [
        Mail("test", received(a, headers=t), label) for a, t in zip(addresses, tops, strict=True)
    ]


@pytest.mark.parametrize(
    ("batches", "expected"),
    [
        ([(30, [SERVER, "relay.example"]), (2, [])], [SERVER]),
        ([(30, ["mx{}.a.example"])], ["mx0.a.example", "mx1.a.example", "mx2.a.example"]),
        ([(30, ["bimi.icloud.com", "spf.icloud.com"])], ["*.icloud.com"]),
        (
            [(30, ["mx.a.example"], 30, "ham"), (2, ["in.a.example"], 2, "ham")],
            ["in.a.example", "mx.a.example"],
        ),
        ([(30, ["phl-mx-0{}.messagingengine.com"])], ["*.messagingengine.com"]),
        ([(15, ["unnamed"]), (15, ["mx.microsoft.com"])], ["mx.microsoft.com", "unnamed"]),
        ([(30, [SERVER]), (40, [SERVER, "mx7.example.net"])], [SERVER]),
        ([(30, [SERVER]), (2, ["mx7.example.net"])], [SERVER]),
        ([(30, [SERVER], 30, "ham"), (30, ["mx7.example.net"])], [SERVER]),
        ([(30, [SERVER]), (30, [SERVER, "unnamed"], 30, "ham")], [SERVER]),
        ([(30, [SERVER]), (1, [SERVER, "mx9.example.net", "other.example.net"])], [SERVER]),
        ([(1, [SERVER])], []),
        ([(30, [SERVER], 2)], []),
        ([(30, [SERVER]), (10, [])], []),
        ([(3, [], 3, "ham"), (40, ["forged.example"])], []),
    ],
)
def test_only_names_that_head_nearly_all_mail_from_many_domains_are_detected(
    empty, batches, expected
):
    for batch in batches:
        add_mail(empty, mails(*batch))
    update_servers(empty)

    assert trusted_servers(empty) == (tuple(expected), False)


def test_stored_verdicts_follow_the_setting(empty, monkeypatch):
    change_rules(empty, {"@bank.example": "allow"})
    (message_id,) = add_mail(empty, [Mail("test", received("a@bank.example", "fail"))]).ids
    refresh(empty)

    for setting, verdict in ((SERVER, "unsure"), ("[]", "ham"), (SERVER, "unsure"), ("", "ham")):
        monkeypatch.setenv("SPAMFILTER_TRUSTED_AUTHSERV", setting)
        with Store.open() as store:
            refresh(store.account())
        assert stored_states(empty)[message_id].verdict == verdict


@pytest.mark.parametrize("typed", ['["MX.a.example.", "*.b.example"]', "mx.a.example, *.b.example"])
def test_the_setting_is_a_list_in_the_environment_or_the_file(typed, monkeypatch, home):
    home.mkdir()
    (home / "config.toml").write_text('trusted_authserv = ["mx.a.example", "*.b.example"]')
    from_file = load_config().site
    monkeypatch.setenv("SPAMFILTER_TRUSTED_AUTHSERV", typed)
    assert load_config().site == from_file
    assert from_file.trusted_authserv == ("*.b.example", "mx.a.example")

    monkeypatch.setenv("SPAMFILTER_TRUSTED_AUTHSERV", "*")
    with pytest.raises(SpamFilterError, match="list server names"):
        load_config()
