import pytest

from tests.support.command_line import run
from tests.support.made_up import message, write_corpus


@pytest.fixture
def corpus(tmp_path):
    return write_corpus(tmp_path / "corpus")


@pytest.fixture
def trained(corpus):
    run("train", corpus)


@pytest.fixture
def new_spam(tmp_path):
    file = tmp_path / "new.eml"
    file.write_bytes(message("spam", 500, "rarity"))
    return file
