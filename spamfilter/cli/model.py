"""retrain, reclassify and stats."""

from dataclasses import asdict

import click

from spamfilter.app.accounts.accounts import Account
from spamfilter.app.learning.stats import account_stats
from spamfilter.app.progress import Progress
from spamfilter.app.scoring.verdicts import left_out_note
from spamfilter.app.upkeep.cluster import connected, reclassify_in_worker
from spamfilter.app.upkeep.reclassify import Reclassified, reclassify_all
from spamfilter.app.upkeep.refresh import Refreshed, refresh
from spamfilter.cli.context import (
    account_field,
    all_option,
    every_account,
    is_for_all,
    open_account,
    workers,
)
from spamfilter.cli.output import json_option, progress_bar, say, say_json, say_table, warn
from spamfilter.errors import StoreError
from spamfilter.formatting import counted

scheduler_option = click.option(
    "--scheduler",
    metavar="ADDRESS",
    help="Hand each account to a worker of this Dask cluster, such as tcp://host:8786.",
)


@click.command()
@all_option
def retrain() -> None:
    """Rebuild the model from the labelled mail, and score the stored mail again."""
    with progress_bar() as progress:
        done = refresh_now(open_account(), progress, force_retrain=True).retrained
    assert done
    mail = f"{done.spam:,} spam and {done.ham:,} ham"
    say(f"Retrained on {mail}: {counted(done.tokens, 'token')}, in {done.seconds:.1f} s.")
    if note := left_out_note(done.left_out):
        say(note)


@click.command()
@json_option
@scheduler_option
@all_option
def reclassify(as_json: bool, scheduler: str | None) -> None:
    """Score all stored mail again. Labels never change."""
    account = open_account()
    if scheduler:
        done = _on_cluster(scheduler, account)
    else:
        with progress_bar() as progress, account.job():
            done = reclassify_all(account, progress)
    if as_json:
        say_json({**account_field(), "rescored": done.rescored, "changed": done.changed})
    else:
        say(rescoring_summary(done))


def _on_cluster(address: str, account: Account) -> Reclassified:
    """Wait for the account's worker. With --all, the first call hands out every account."""
    context = click.get_current_context()
    if "tasks" not in context.meta:
        cluster = context.with_resource(connected(account.database, address))
        assert cluster
        accounts = every_account() if is_for_all() else [account]
        context.meta["tasks"] = {a.id: cluster.submit(reclassify_in_worker, a) for a in accounts}
    done: Reclassified = context.meta["tasks"][account.id]()
    return done


def refresh_now(account: Account, progress: Progress, *, force_retrain: bool = False) -> Refreshed:
    """Do the work that the command's changes call for, before it ends."""
    try:
        done = refresh(account, force_retrain=force_retrain, workers=workers(), progress=progress)
    except StoreError as error:
        if force_retrain:
            raise
        raise StoreError(
            "The change is saved, but the work that follows it is unfinished; `spamfilter retrain` "
            f"or the nightly job will finish it. {error}"
        ) from error
    if done.warning:
        warn(done.warning)
    return done


def rescoring_summary(done: Reclassified) -> str:
    """Return a sentence that says what a reclassify did."""
    return (
        f"Rescored {counted(done.rescored, 'message')}; {counted(done.changed, 'verdict')} changed."
    )


@click.command()
@json_option
@all_option
def stats(as_json: bool) -> None:
    """Show how much mail is stored and learned."""
    totals = account_stats(account := open_account())
    if as_json:
        say_json(account_field() | asdict(totals))
        return
    rows = [
        ("Store", account.database.name),
        ("Messages", f"{totals.messages:,}"),
        ("Labelled spam", f"{totals.spam:,}"),
        ("Labelled ham", f"{totals.ham:,}"),
        ("Doubtful labels", f"{totals.left_out:,}"),
        ("Tokens", f"{totals.tokens:,}"),
        ("Engine", totals.engine),
    ]
    say_table(rows, "<<")
    if totals.retrain_due:
        say("A retrain is due. Run `spamfilter retrain`, or leave it to the nightly run.")
