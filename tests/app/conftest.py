"""Here tests run on both databases, and `account` is trained."""

import pytest


@pytest.fixture
def url(database_url):
    """A module whose tests need only SQLite overrides this."""
    return database_url


@pytest.fixture
def account(trained):
    return trained
