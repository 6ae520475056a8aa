import pytest

from tests.support.senders import SERVER


@pytest.fixture
def configured():
    return f'["{SERVER}"]'


@pytest.fixture
def url(request, tmp_path, monkeypatch, configured):
    monkeypatch.setenv("SPAMFILTER_TRUSTED_AUTHSERV", configured)
    if getattr(request, "param", None) == "postgresql":
        return request.getfixturevalue("postgresql")
    return f"sqlite:///{tmp_path / 'mail.db'}"
