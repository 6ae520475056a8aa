"""The `spamfilter imap` commands."""

from click.testing import CliRunner

from spamfilter.cli import main
from tests.support.imap.dovecot import HOST


def run(*words, status=0, **options):
    result = CliRunner().invoke(main, [str(word) for word in words], **options)
    assert result.exit_code == status, result.output
    return result.output


def add(person, *words, **options):
    server = f"{HOST}:{person.port}"
    return run(
        "imap", "add", person.username, "--host", server, "--name", "home", *words, **options
    )
