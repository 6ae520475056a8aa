import pytest
import sqlalchemy as sa
from click.testing import CliRunner

from spamfilter.app.accounts import credentials
from spamfilter.app.accounts.accounts import Store
from spamfilter.app.inbox import lists
from spamfilter.cli import main
from spamfilter.importers import Mail
from tests.support.made_up import labelled_mail, message
from tests.support.rows import fill_empty_tables
from tests.support.steps import find_faults, train_on

# The tables that belong to no account.
SITES = {"alembic_version", "site_models", "site_tokens", "site_weighings", "site_rules"}
SITES |= {"site_values", "delivery_counts"}


def run(command, typed=None):
    return CliRunner().invoke(main, command.split(), input=typed, catch_exceptions=False)


def all_rows(store):
    """Of every table that the database has, whether or not the schema names it."""
    with store.database.transaction() as connection:
        names = sa.inspect(connection).get_table_names()
        return {
            name: connection.scalar(sa.select(sa.func.count()).select_from(sa.table(name)))
            for name in names
            if not name.startswith("message_words_")  # the search index's own workings
        }


def test_token_prints_only_the_token_on_a_new_store():
    result = run("account token")
    with Store.open() as store:
        assert credentials.token_owner(store, result.stdout.removesuffix("\n")).name == "default"


def test_tokens_are_listed_without_their_secret_and_revoked_by_their_owner():
    run("account add ann")
    token = run("--account ann account token --name phone").stdout.strip()
    listed = run("account token ann --list").stdout
    assert ("phone" in listed, token in listed) == (True, False)
    assert "no token 1" in run("account token --revoke 1").stderr

    assert run("account token ann --revoke 1").exit_code == 0

    assert run("account token ann --list").stdout == ""


@pytest.mark.parametrize("typed", ["two wörds \n", "two wörds \r\nmore", "\ufefftwo wörds "])
def test_a_piped_password_is_its_first_line(typed):
    assert run("account password", typed).exit_code == 0
    with Store.open() as store:
        assert credentials.password_matches(store.account(), "two wörds ")
    assert run("account list").stdout.splitlines()[1].split() == ["default", "0", "set", "0"]


@pytest.mark.parametrize(
    ("command", "typed", "code", "words"),
    [
        ("account add ann", None, 1, "already exists"),
        ("account add a/b", None, 1, "letters, digits"),
        ("account password ann", "short\n", 1, "8 to 1,000"),
        ("account password ann", b"caf\xe9 au lait\n", 1, "UTF-8"),
        ("account token bob", None, 1, "account add"),
        ("account token --list --revoke 1", None, 2, "only one"),
        ("--account bob account token ann", None, 2, "Two accounts"),
        ("account remove bob --yes", None, 1, "no account 'bob'"),
        ("account remove ann", "n\n", 1, "Aborted"),
        ("account remove ann", "", 1, "Aborted"),
    ],
)
def test_refusals_name_the_cause_and_change_nothing(command, typed, code, words):
    run("account add ann")
    before = run("account list").stdout
    result = run(command, typed)
    assert (result.exit_code, words in result.stderr) == (code, True)
    assert run("account list").stdout == before


def test_removing_an_account_erases_its_rows_and_no_others(database_url, tmp_path, monkeypatch):
    def traces():
        files = (file for file in tmp_path.rglob("*") if file.is_file())
        return [file.name for file in files if b"zzsecret" in file.read_bytes()]

    monkeypatch.setenv("SPAMFILTER_DATABASE", database_url)
    with Store.open() as store:
        stays = store.account()
        train_on(stays, labelled_mail(10))
        before = all_rows(store)
        leaves = store.add_account("zzsecretname")
        secrets = [Mail("m", message("ham", n, f"zzsecret{n} zzt{n}"), "ham") for n in range(50)]
        train_on(leaves, secrets + labelled_mail(10))
        credentials.new_token(leaves, "zzsecretphone")
        fill_empty_tables(leaves)
        assert {name for name, rows in all_rows(store).items() if rows == before[name]} <= SITES
        assert traces() or not store.database.file

        assert run("account remove zzsecretname", "y\n").exit_code == 0

        assert (all_rows(store), traces(), find_faults(stays)) == (before, [], [])
        assert lists.page(stays, "all", "from:example.org").total == 20


def test_addresses_are_added_listed_and_removed(database_url, monkeypatch):
    monkeypatch.setenv("SPAMFILTER_DATABASE", database_url)
    for name, address in [("ann", "Ann+x@A.test"), ("bo", "o'brien@a.test"), ("ann", "ann@a.test")]:
        run(f"account add {name}")
        assert run(f"account address add {name} {address}").exit_code == 0
    listed = run("account address list").stdout.split()
    assert listed[2:] == ["ann", "ann@a.test", "bo", "o'brien@a.test"]
    assert run("account address list bo").stdout.split()[2:] == listed[4:]

    run("account address remove ann ANN@a.test")
    run("account remove bo --yes")

    assert "no addresses" in run("account address list").stderr


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("address add ann ann", "not an address"),
        ("address add ann @a.test", "not an address"),
        ("address add ann a@a.test,b@a.test", "not an address"),
        ("address add cy cy@a.test", "no account 'cy'"),
        ("address add ann Bo@a.test", "name of another account"),
        ("address remove bo@a.test ann@a.test", "has no address"),
        ("add Ann@a.test", "belongs to the account 'ann'"),
    ],
)
def test_a_wrong_address_changes_nothing(command, words):
    for step in ("add ann", "add bo@a.test", "address add ann ann@a.test"):
        run(f"account {step}")
    result = run(f"account {command}")
    assert (result.exit_code, words in result.stderr) == (1, True)
    assert run("account address list").stdout.split()[2:] == ["ann", "ann@a.test"]


def test_an_address_can_go_to_several_accounts_which_are_named_in_any_case():
    for step in ("add ann", "add bo", "address add ANN info@a.test"):
        run(f"account {step}")
    assert "belongs to ann and bo." in run("account address add bo info@a.test").stdout
    run("account address remove ann info@a.test")
    assert run("account address list").stdout.split()[2:] == ["bo", "info@a.test"]
