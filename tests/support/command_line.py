"""The `spamfilter` command, in this process or in one of its own."""

import json
import subprocess
import sys

from click.testing import CliRunner

from spamfilter.cli import main


def run(*arguments, given=None, status=0):
    result = CliRunner().invoke(main, list(map(str, arguments)), given, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def run_json(*arguments, given=None):
    return [json.loads(line) for line in run(*arguments, "--json", given=given).stdout.splitlines()]


def run_apart(*arguments, given=b"", python_options=()):
    command = [sys.executable, *python_options, "-m", "spamfilter", *map(str, arguments)]
    return subprocess.run(command, input=given, capture_output=True, check=True)
