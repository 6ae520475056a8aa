"""The `export` command."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import click

from spamfilter.app.backup import exports
from spamfilter.app.inbox import lists
from spamfilter.cli.context import open_account
from spamfilter.cli.output import progress_bar, say, warn
from spamfilter.formatting import counted

FORMS: dict[str, tuple[Callable[..., int], str]] = {
    "mbox": (exports.mbox, "labelled message"),
    "corpus": (exports.corpus, "labelled message"),
    "verdicts": (exports.verdicts, "verdict"),
    "words": (exports.words, "token"),
}


@click.command()
@click.argument("form", type=click.Choice(list(FORMS), case_sensitive=False))
@click.argument("path", type=click.Path(path_type=Path, readable=False))
@click.option(
    "--unlabelled",
    "--unlabeled",
    is_flag=True,
    help="With mbox or corpus, write all other mail too.",
)
def export(form: str, path: Path, unlabelled: bool) -> None:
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
    is_mail = form in ("mbox", "corpus")
    if unlabelled and is_mail:
        write, noun = partial(write, unlabelled=True), "message"
    account = open_account()
    try:
        with progress_bar() as progress:
            written = write(account, path, progress)
    except exports.IncompleteExportError as error:
        say(f"Wrote {counted(error.written, noun)} to {path}.")
        raise
    say(f"Wrote {counted(written, noun)} to {path}.")
    if is_mail and not unlabelled and (left_out := lists.size(account) - written) > 0:
        warn(f"Left out {counted(left_out, 'unlabelled message')}. Add --unlabelled for those too.")
