"""The `export` command."""

from pathlib import Path

import click

from spamfilter.app.backup import exports
from spamfilter.cli.context import open_account
from spamfilter.cli.output import progress_bar, say
from spamfilter.formatting import counted

FORMS = {
    "mbox": (exports.mbox, "labelled message"),
    "corpus": (exports.corpus, "labelled message"),
    "verdicts": (exports.verdicts, "verdict"),
    "words": (exports.words, "token"),
}


@click.command()
@click.argument("form", type=click.Choice(list(FORMS), case_sensitive=False))
@click.argument("path", type=click.Path(path_type=Path, readable=False))
def export(form: str, path: Path) -> None:
    """Write labelled mail, verdicts or word counts for other programs.

    \b
    mbox FOLDER     spam.mbox and ham.mbox
    corpus FOLDER   a file a message in spam/ and ham/, with an index
    verdicts FILE   CSV, a row for each stored message
    words FILE      CSV, a row for each learned token

    `spamfilter train FOLDER` reads either folder back. Damaged messages are left out and named,
    and the exit status is then 1.
    """
    if str(path) == "-":
        raise click.UsageError("An export is not a stream. Give a name for the file or folder.")
    write, noun = FORMS[form]
    try:
        with progress_bar() as progress:
            written = write(open_account(), path, progress)
    except exports.IncompleteExportError as error:
        say(f"Wrote {counted(error.written, noun)} to {path}.")
        raise
    say(f"Wrote {counted(written, noun)} to {path}.")
