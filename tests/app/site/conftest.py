import pytest

from spamfilter.app.messages.add import add_mail
from tests.support.made_up import labelled_mail


@pytest.fixture
def url(monkeypatch):
    monkeypatch.setenv("SPAMFILTER_SITE_MODEL", "true")
    monkeypatch.setenv("SPAMFILTER_WORKERS", "1")
    return ""


@pytest.fixture
def colleagues(store):
    """Ann, Bob and Cy, each with labels of their own. No night has run."""
    made = [store.add_account(name) for name in ("ann", "bob", "cy")]
    for number, account in enumerate(made):
        add_mail(account, labelled_mail(12, start=20 * number))
    return made
