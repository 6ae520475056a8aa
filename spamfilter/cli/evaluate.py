"""The `evaluate` command."""

from pathlib import Path

import click
from click.core import ParameterSource

from spamfilter.app.accounts.accounts import DEFAULT_ACCOUNT, Store
from spamfilter.app.accounts.settings import Settings
from spamfilter.app.evaluation import examples
from spamfilter.cli.context import account_name, open_account, workers
from spamfilter.cli.inputs import Inputs, with_inputs
from spamfilter.cli.output import json_option, progress_bar, say, say_json, say_table, warn
from spamfilter.errors import StoreError
from spamfilter.formatting import counted


@click.command()
@click.argument("corpus", required=False)
@click.option(
    "--method",
    "method_name",
    type=click.Choice(["online", "holdout", "kfold"], case_sensitive=False),
    help="How mail is divided between learning and scoring.  [default: online]",
)
@click.option(
    "--folds", type=click.IntRange(2, 100), default=5, show_default=True, help="For kfold."
)
@click.option(
    "--test-share",
    type=click.FloatRange(0.01, 0.99),
    default=0.25,
    show_default=True,
    help="For holdout.",
)
@click.option(
    "--report",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Also write an HTML page, with curves and the worst mistakes.",
)
@json_option
@with_inputs
def evaluate(
    inputs: Inputs,
    corpus: str | None,
    method_name: str | None,
    folds: int,
    test_share: float,
    report: Path | None,
    as_json: bool,
) -> None:
    """Measure all four engines on a CORPUS, or on your own labelled mail.

    It works in memory and leaves your store alone.
    """
    from spamfilter.app.evaluation import methods, metrics  # slow to import

    method = methods.Method(_method_name(method_name), folds, test_share)
    if report and not report.parent.is_dir():
        raise click.BadParameter(f"make the folder {report.parent} first.", param_hint="--report")
    with progress_bar() as progress:
        if corpus is None:
            account = open_account()
            settings = account.settings()
            mail = examples.of_account(account, settings.stemming, None, workers(), progress)
        else:
            settings = _own_settings()
            mails = inputs.corpora([corpus])
            mail = examples.of_corpus(mails, settings.stemming, workers(), progress)
            inputs.require_some()
        trial = methods.run(mail, settings, method, progress)
        measured = metrics.measure(trial, progress)
        about = inputs.summary(
            f"Scored {counted(len(trial.mail), 'message')} of {corpus or 'your own'} ({method})",
            f"ham up to {settings.ham_cutoff}, spam from {settings.spam_cutoff}",
        )
        if report:
            from spamfilter.app.evaluation.report import write

            write(report, about, trial, measured, methods.learning_curve(mail, settings, progress))
    if as_json:
        for one in measured:
            say_json(one.as_json() | {"method": method.name})
        warn(about)
        return
    for table in (metrics.confusion_table(measured), metrics.figures_table(measured)):
        say_table([("", *table.columns), *table.itertuples()], "<" + ">" * len(measured))
        say("")
    say("In brackets, 95% bootstrap intervals. Precision and recall take a score above 0 as spam.")
    say(about)


def _method_name(given: str | None) -> str:
    """Return the method that was given, or that --folds or --test-share implies."""
    source_of = click.get_current_context().get_parameter_source
    implied = {"folds": "kfold", "test_share": "holdout"}
    names = {name for key, name in implied.items() if source_of(key) != ParameterSource.DEFAULT}
    names |= {given} if given else set()
    if len(names) > 1:
        raise click.UsageError("--folds goes with --method kfold, and --test-share with holdout.")
    return names.pop() if names else "online"


def _own_settings() -> Settings:
    """Return the account's settings, or the defaults, without making or migrating a store."""
    if account_name():
        return open_account().settings()
    try:
        with Store.open(migrate=False) as store:
            account = store.find_account(DEFAULT_ACCOUNT)
            return account.settings() if account else Settings()
    except StoreError:
        return Settings()
