"""nightly."""

import click

from spamfilter.app import nightly as job
from spamfilter.cli.opening import open_store, workers
from spamfilter.cli.output import json_option, progress_bar, say, say_json


@click.command()
@json_option
def nightly(as_json: bool) -> None:
    """Retrain and reclassify every account, and report what changed."""
    with progress_bar() as progress:
        outcomes = job.run(open_store(), workers=workers(), progress=progress)
    for outcome in outcomes:
        name, figures = outcome.account.name, outcome.figures
        if as_json:
            say_json({"account": name, "error": outcome.error, **figures})
        else:
            say(f"{name}: {outcome.error or f'''{figures['changed']:,} verdicts changed.'''}")
    if any(outcome.error for outcome in outcomes):
        raise SystemExit(1)
