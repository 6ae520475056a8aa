import pytest
from flask import session
from flask.testing import FlaskClient
from flask_wtf.csrf import generate_csrf

from spamfilter.app.accounts import credentials
from spamfilter.app.accounts.accounts import Store
from spamfilter.web import create_app
from spamfilter.web.auth import sessions
from spamfilter.web.views import jobs
from tests.support.made_up import labelled_mail
from tests.support.steps import train_on


class Client(FlaskClient):
    """Reads every answer to its end, so that no file is left open."""

    def open(self, *args, **kwargs):
        return super().open(*args, **{"buffered": True} | kwargs)


@pytest.fixture(autouse=True)
def quick_hashes(monkeypatch):
    monkeypatch.setattr(credentials, "HASH_METHOD", "scrypt:256:8:1")


@pytest.fixture
def store(home):
    with Store.open() as opened:
        yield opened


@pytest.fixture
def account(store):
    return store.account()


@pytest.fixture
def trained(account):
    """The same account, with 30 made-up messages of each class learned."""
    train_on(account, labelled_mail())
    return account


@pytest.fixture
def app(store, compiled_templates):
    made = create_app(store)
    made.jinja_env.bytecode_cache = compiled_templates
    made.testing = True
    made.test_client_class = Client
    yield made
    jobs.of(made).close()


@pytest.fixture
def finish_jobs(app):
    """Call it to run the waiting retrains and refreshes to their end."""
    return jobs.of(app).join


def signed_in(app, account):
    """A client that is signed in, and sends the CSRF header with every request."""
    client = app.test_client()
    with app.test_request_context():
        sessions.begin(account)
        client.environ_base["HTTP_X_CSRFTOKEN"] = generate_csrf()
        values = dict(session)
    with client.session_transaction() as cookie:
        cookie.update(values)
    return client


@pytest.fixture
def client_for(app):
    return lambda account: signed_in(app, account)


@pytest.fixture
def client(client_for, account):
    return client_for(account)


@pytest.fixture
def stranger(app):
    return app.test_client()


@pytest.fixture
def api_for(app):
    """api_for(account) sends a bearer token with every request."""

    def with_token(account):
        client = app.test_client()
        client.environ_base["HTTP_AUTHORIZATION"] = f"Bearer {credentials.new_token(account)}"
        return client

    return with_token
