"""An update of a package whose private parts are used must not reach a fresh install untested."""

from importlib.metadata import version
from tomllib import loads

import pytest
from packaging.requirements import Requirement
from packaging.version import Version

from tests.support.recipes import ROOT


@pytest.mark.parametrize("package", ["waitress", "imapclient", "sqlalchemy"])
def test_the_next_minor_version_is_shut_out_and_the_next_fix_let_in(package):
    declared = loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    (allowed,) = (each.specifier for each in map(Requirement, declared) if each.name == package)
    tested = Version(version(package))
    assert tested in allowed and f"{tested.major}.{tested.minor + 1}" not in allowed
    assert f"{tested.major}.{tested.minor}.{tested.micro + 1}" in allowed
