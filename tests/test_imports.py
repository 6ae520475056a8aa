"""What tests share is in tests/support, so that each can be moved or deleted alone."""

import ast
from pathlib import Path

import pytest

TESTS = Path(__file__).parent


def forbidden_imports(source, tests_benchmarks=False):
    names = []
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            names += [f"{'.' * node.level}{node.module or ''}.{alias.name}" for alias in node.names]
    banned = {"", "tests", "conftest"} | (set() if tests_benchmarks else {"benchmarks"})
    return [
        name
        for name in names
        if name.partition(".")[0] in banned and not f"{name}.".startswith("tests.support.")
    ]


def test_no_test_imports_from_another_a_conftest_or_a_benchmark():
    found = [
        f"{file.relative_to(TESTS)}: {name}"
        for file in TESTS.rglob("*.py")
        for name in forbidden_imports(file.read_bytes(), file.parent == TESTS / "benchmarks")
    ]
    assert found == [], "Move these to tests/support."


@pytest.mark.parametrize(
    "line",
    [
        "from tests.web.test_api import api",
        "from tests import conftest",
        "from . import test_api",
        "import benchmarks.common",
    ],
)
def test_such_an_import_is_noticed(line):
    assert forbidden_imports(line)
