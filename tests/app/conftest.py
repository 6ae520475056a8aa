import pytest
from click.testing import CliRunner

from spamfilter.app.accounts.accounts import Store
from spamfilter.cli import main
from tests.support.made_up import labelled_mail
from tests.support.steps import train_on


@pytest.fixture
def url(database_url):
    """A module whose tests need only SQLite overrides this."""
    return database_url


@pytest.fixture
def store(url, monkeypatch):
    monkeypatch.setenv("SPAMFILTER_DATABASE", url)
    with Store.open() as opened:
        yield opened


@pytest.fixture
def empty(store):
    return store.account()


@pytest.fixture
def labels_of_each_class():
    return 30


@pytest.fixture
def account(empty, labels_of_each_class):
    train_on(empty, labelled_mail(labels_of_each_class))
    return empty


@pytest.fixture
def cli():
    def run(*arguments):
        return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)

    return run
