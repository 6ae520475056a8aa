"""Every test can use these fixtures. A folder's conftest holds only what is its own."""

pytest_plugins = [
    "tests.support.fixtures.machine",
    "tests.support.fixtures.postgresql",
    "tests.support.fixtures.stores",
    "tests.support.fixtures.web",
]
