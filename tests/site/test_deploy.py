"""The systemd units and the compose file, as far as they can be tried without starting them."""

import re
import shlex
import subprocess
import sys

import click
import pytest
import yaml

from spamfilter.cli import main
from tests.support.recipes import ROOT
from tests.support.servers import free_port

SERVICES = yaml.safe_load((ROOT / "compose.yaml").read_text())["services"]


def command_of(words):
    """The name of the command, which must know all of these options."""
    name, *options = words
    main.get_command(click.Context(main), name).make_context(name, options)
    return name


def test_systemd_finds_no_fault_in_a_unit_for_each_server(need_program, tmp_path):
    commands = []
    for unit in (ROOT / "deploy").glob("*.service"):
        text = unit.read_text()
        (tmp_path / unit.name).write_text(text.replace("/opt/spamfilter/.venv", sys.prefix))
        commands.append(command_of(shlex.split(text.partition("ExecStart=")[2].split("\n")[0])[1:]))
        # With any more, some backup_folder could not be written.
        assert re.findall(r"(?m)^Protect(?:System|Home)=.*", text) == ["ProtectSystem=full"]
        assert "\nRestartSec=" in text
        assert ("postfix@-.service" in text) == (commands[-1] != "serve")
    verify = [need_program("systemd-analyze"), "verify", *tmp_path.glob("*.service")]
    ended = subprocess.run(verify, capture_output=True, text=True)
    assert sorted(commands) == ["milter", "serve", "spamd"]
    assert (ended.returncode, "spamfilter" in ended.stdout + ended.stderr) == (0, False)


@pytest.mark.parametrize(("name", "inner_port"), [("spamd", "7830"), ("milter", "7831")])
def test_a_health_check_tells_a_running_server_from_none(running_site, name, inner_port):
    def passes(port):
        code = SERVICES[name]["healthcheck"]["test"][-1].replace(inner_port, str(port))
        return subprocess.run([sys.executable, "-c", code], capture_output=True).returncode == 0

    assert command_of(SERVICES[name]["command"]) == name
    assert passes(getattr(running_site, f"{name}_port"))
    assert not passes(free_port())
