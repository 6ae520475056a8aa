"""The names that programs rely on, a line each. It needs an empty store.

At a release: python -m tests.support.interface > tests/formats/REVISION/interface.txt
"""

import json
import re
import subprocess
import sys

import click
from click.testing import CliRunner

from spamfilter.app.accounts.accounts import Store
from spamfilter.cli import main
from spamfilter.config import load_config
from spamfilter.web import create_app

MAIL = "Subject: lunch\n\nSee you at noon"


def printed(*arguments):
    result = CliRunner().invoke(main, arguments, MAIL, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def commands(command, path):
    yield path
    for parameter in command.params:
        choices = getattr(parameter.type, "choices", ())
        for name in (*parameter.opts, *parameter.secondary_opts):
            if is_option := isinstance(parameter, click.Option):
                yield f"{path} {name}"
            yield from (f"{path} {name if is_option else 'with'} {each}" for each in choices)
    if isinstance(command, click.Group):
        context = click.Context(command)
        for name in command.list_commands(context):
            yield from commands(command.get_command(context, name), f"{path} {name}")


def fields(value, path):
    if isinstance(value, dict):
        for name, inner in value.items():
            yield f"{path}.{name}"
            yield from fields(inner, f"{path}.{name}")
    for inner in value if isinstance(value, list) else ():
        yield from fields(inner, path)


def api():
    headers = {"Authorization": f"Bearer {printed('account', 'token').strip()}"}
    with Store.open() as store:
        app = create_app(store)
        for rule in app.url_map.iter_rules():
            if rule.rule.startswith("/api/"):
                path = re.sub("<.*?>", "ID", rule.rule)
                yield from (f"{method} {path}" for method in rule.methods - {"HEAD", "OPTIONS"})
        client = app.test_client()
        for name in ("classify", "explain"):
            answer = client.post(f"/api/v1/{name}", data=MAIL, headers=headers)
            yield from fields(answer.json, f"api {name}")
        for name in ("messages", "messages/1", "stats"):
            yield from fields(client.get(f"/api/v1/{name}", headers=headers).json, f"api {name}")


def interface():
    found = set(commands(main, "spamfilter"))
    printed("train", "--ham", "-")
    for arguments in (("classify", "-"), ("explain", "-"), ("stats",)):
        found.update(fields(json.loads(printed(*arguments, "--json")), f"json {arguments[0]}"))
    command = [sys.executable, "-m", "spamfilter", "filter"]
    marked = subprocess.check_output(command, input=MAIL, text=True)
    found.update(f"header {name}" for name in re.findall(r"(?m)^X-[\w-]+", marked))
    found.update(f"site setting {name}" for name in vars(load_config()))
    found.update(f"setting {name}" for name in re.findall(r"(?m)^\w+", printed("settings")))
    return found | set(api())


if __name__ == "__main__":
    print("\n".join(sorted(interface())))
