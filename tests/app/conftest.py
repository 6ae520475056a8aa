import pytest

from spamfilter.app import intake
from spamfilter.app.accounts import Store
from tests.made_up import labelled_mail


@pytest.fixture
def store(database_url):
    with Store.open(database_url) as opened:
        yield opened


@pytest.fixture
def empty(store):
    return store.account()


@pytest.fixture
def account(empty):
    intake.train(empty, labelled_mail())
    return empty
