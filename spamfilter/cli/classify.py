"""The `classify` and `explain` commands."""

import sys
from collections import Counter

import click

from spamfilter.app.scoring import classifier
from spamfilter.app.scoring.explanation import Explainer, Explanation, TokenEvidence
from spamfilter.cli.context import open_account, workers
from spamfilter.cli.inputs import Inputs, paths_argument, with_inputs
from spamfilter.cli.output import json_option, progress_bar, say, say_json, say_table, warn
from spamfilter.formatting import counted, percentage
from spamfilter.terms import Engine, Verdict

MAX_TOKENS_EACH_WAY = 8

engine_option = click.option(
    "--engine",
    type=click.Choice([engine.value for engine in Engine], case_sensitive=False),
    help="Score with this engine, not the account's.",
)


@click.command()
@paths_argument
@engine_option
@json_option
@with_inputs
def classify(inputs: Inputs, paths: tuple[str, ...], engine: str | None, as_json: bool) -> None:
    """Score mail without storing it.

    Each line has the verdict, the probability of spam, the score (log-odds) and the source.
    """
    verdicts: Counter[str] = Counter()
    notes: dict[str | None, None] = {}
    scored = classifier.classify_all(open_account(), inputs.paths(paths), engine, workers())
    # On a terminal, the results themselves show the progress.
    with progress_bar(wanted=not (sys.stdout and sys.stdout.isatty())) as progress:
        for done, (mail, result) in enumerate(scored, 1):
            if as_json:
                say_json({"source": mail.source} | result.as_json())
            else:
                chance = percentage(result.probability)
                say(f"{result.verdict:<6} {chance:>6} {result.score:+8.2f}  {mail.source}")
            verdicts[result.verdict] += 1
            notes[result.note] = None
            progress("Classifying", done, None)
    inputs.require_some()
    for note in filter(None, notes):
        warn(note)
    if verdicts.total() > 1 or inputs.tally.skipped:
        shares = ", ".join(f"{verdicts[name]:,} {name}" for name in reversed(Verdict))
        warn(inputs.summary(f"Classified {counted(verdicts.total(), 'message')}: {shares}"))


@click.command()
@paths_argument
@engine_option
@json_option
@with_inputs
def explain(inputs: Inputs, paths: tuple[str, ...], engine: str | None, as_json: bool) -> None:
    """Score mail and show the sum: prior + evidence per token = score."""
    account = open_account()
    for place, mail in enumerate(inputs.paths(paths)):
        explanation = Explainer(account, mail.raw, engine).explanation
        if as_json:
            say_json({"source": mail.source} | explanation.as_json())
        else:
            if place:
                say("")
            _show(mail.source, explanation)
    inputs.require_some()
    if inputs.tally.skipped:
        warn(inputs.summary(f"Explained {counted(inputs.tally.read, 'message')}"))


def _show(source: str, why: Explanation) -> None:
    say(f"{source}: {why.verdict}, {percentage(why.probability)} likely spam ({why.engine} engine)")
    if why.note:
        say(why.note)
    for_spam = [token for token in why.tokens if token.evidence > 0][:MAX_TOKENS_EACH_WAY]
    for_ham = [token for token in why.tokens if token.evidence < 0][:MAX_TOKENS_EACH_WAY]
    shown = for_spam + for_ham
    others = why.score - why.prior - sum(token.evidence for token in shown)
    rows = [("Evidence", "Token", "In spam", "In ham"), *map(_row, shown)]
    for amount, name in (
        (others, f"({counted(len(why.tokens) - len(shown), 'other token')})"),
        (why.base_prior, "(prior)"),
        *((amount, f"({name})") for name, amount in why.prior_terms.items()),
        (why.score, "= score, in log-odds: above 0 leans to spam"),
    ):
        rows.append((f"{amount:+z.3f}", name, "", ""))
    say("")
    say_table(rows, "><>>")


def _row(token: TokenEvidence) -> tuple[str, str, str, str]:
    if not token.is_token:
        return f"{token.evidence:+.3f}", token.token, "", ""
    name = token.token if token.count == 1 else f"{token.token} (x{token.count})"
    return f"{token.evidence:+.3f}", name, f"{token.spam_messages:,}", f"{token.ham_messages:,}"
