"""retrain, reclassify, stats and check."""

from dataclasses import asdict

import click

from spamfilter.app.model import dask
from spamfilter.app.model.check import account_stats, find_faults
from spamfilter.app.model.reclassify import Reclassified, reclassify_account
from spamfilter.app.model.retrain import retrain_account
from spamfilter.cli.context import open_account, workers
from spamfilter.cli.output import counted, json_option, progress_bar, say, say_json, say_table
from spamfilter.errors import SpamFilterError

scheduler_option = click.option(
    "--scheduler", metavar="ADDRESS", help="Score on this Dask cluster, such as tcp://host:8786."
)


@click.command()
def retrain() -> None:
    """Rebuild the model from the labelled mail."""
    with progress_bar() as progress:
        done = retrain_account(open_account(), workers=workers(), progress=progress)
    mail = f"{done.spam:,} spam and {done.ham:,} ham"
    say(f"Retrained on {mail}: {counted(done.tokens, 'token')}, in {done.seconds:.1f} s.")


@click.command()
@json_option
@scheduler_option
def reclassify(as_json: bool, scheduler: str | None) -> None:
    """Score all stored mail again. Labels never change."""
    account = open_account()
    with dask.scoring(account.database, scheduler) as scoring, progress_bar() as progress:
        done = reclassify_account(account, progress=progress, scoring=scoring)
    if as_json:
        say_json({"rescored": done.rescored, "changed": done.changed})
    else:
        say(rescoring_summary(done))


def rescoring_summary(done: Reclassified) -> str:
    return (
        f"Rescored {counted(done.rescored, 'message')}; {counted(done.changed, 'verdict')} changed."
    )


@click.command()
@json_option
def stats(as_json: bool) -> None:
    """Show how much mail is stored and learned."""
    totals = account_stats(account := open_account())
    if as_json:
        say_json(asdict(totals))
        return
    rows = [
        ("Store", account.database.name),
        ("Messages", f"{totals.messages:,}"),
        ("Labelled spam", f"{totals.spam:,}"),
        ("Labelled ham", f"{totals.ham:,}"),
        ("Tokens", f"{totals.tokens:,}"),
        ("Engine", totals.engine),
    ]
    say_table(rows, "<<")
    if totals.retrain_due:
        say("A retrain is due. Run `spamfilter retrain`, or leave it to the nightly run.")


@click.command()
def check() -> None:
    """Verify the word counts against the labelled mail. Exits 1 if they differ."""
    account = open_account()
    with progress_bar() as progress:
        faults = find_faults(account, progress=progress)
    if faults:
        raise SpamFilterError("\n".join(faults))
    totals = account_stats(account)
    say(f"The counts match the {counted(totals.spam + totals.ham, 'labelled message')}.")
