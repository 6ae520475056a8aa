import pytest


@pytest.fixture
def labels_of_each_class():
    return 12
