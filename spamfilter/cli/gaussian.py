"""gaussian: Naive Bayes on a table of numbers. It opens no store."""

import csv
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import click

from spamfilter.cli.inputs import read_start
from spamfilter.cli.output import json_option, say, say_json, say_table, warn
from spamfilter.errors import SpamFilterError
from spamfilter.formatting import counted
from spamfilter.lab import examples
from spamfilter.lab.columns import MAX_BYTES, Reading, Sheet, read_sheet
from spamfilter.lab.datasets import Choice, dataset
from spamfilter.lab.model import Calculation, Model
from spamfilter.lab.notation import Notation, Typed
from spamfilter.lab.scores import Performance
from spamfilter.lab.study import Split, study
from spamfilter.lab.wording import exact, listed, quantity, quoted
from spamfilter.tables.numbers import MARKS

# A comma before a space surely parts two values, and one before 000 surely does not.
_BETWEEN_VALUES = (",", r",\s", r",(?!0\d\d\b)")


@click.command()
@click.argument("file", required=False)
@click.option("--features", metavar="A,B", help="Columns to use. [default: the other numeric ones]")
@click.option("--target", metavar="C", help="The column of classes. [default: the last]")
@click.option(
    "--predict",
    metavar="30,87000",
    multiple=True,
    help="A case to classify: one value for each feature. May be repeated.",
)
@click.option("--standardise", is_flag=True, help="Scale each feature to mean 0 and SD 1 first.")
@click.option(
    "--test-size",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    default=Split.test_size,
    show_default=True,
    help="The share of rows kept for testing.",
)
@click.option(
    "--seed",
    type=click.IntRange(0, 2**32 - 1),
    metavar="N",
    default=Split.seed,
    show_default=True,
    help="Seeds the split.",
)
@click.option("--stratify", is_flag=True, help="Split each class in the same proportion.")
@click.option(
    "--decimal",
    type=click.Choice(MARKS),
    help="How to read 1.234 and 1,234, if the file is unclear.",
)
@click.option("--sheet", metavar="NAME", help="A workbook's sheet. [default: most rows of numbers]")
@click.option(
    "--header/--no-header",
    default=None,
    help="Whether the first row names the columns. [default: detected]",
)
@click.option("--encoding", metavar="NAME", help="The file's encoding, if it is misread.")
@json_option
def gaussian(
    file: str | None,
    features: str | None,
    target: str | None,
    predict: Sequence[str],
    standardise: bool,
    test_size: float,
    seed: int,
    stratify: bool,
    decimal: str | None,
    sheet: str | None,
    header: bool | None,
    encoding: str | None,
    as_json: bool,
) -> None:
    """Fit Gaussian Naive Bayes to a table of numbers, and test it.

    FILE is CSV, TSV, Excel or JSON Lines, or - for standard input. Without it, the customer
    example's built-in statistics are used: they give posteriors, but have no rows to test on.
    """
    cells = next(csv.reader([features or ""], skipinitialspace=True))
    names = tuple(filter(None, map(str.strip, cells)))
    split = Split(test_size, seed, stratify)
    scores = None
    if file is None:
        if split != Split():
            raise click.UsageError("Another split needs the rows. Give a FILE.")
        model, target = examples.customers_with(target, names), examples.CUSTOMER_TARGET
        notations = [
            replace(examples.CUSTOMER_NOTATIONS[name], mark=decimal) for name in model.features
        ]
        notes = [
            "This is the built-in customer example. It has no rows, and so no confusion matrix, "
            f"accuracy or ROC AUC. To test it, give {examples.CUSTOMER_FILE}."
        ]
    else:
        data = read_start(file, MAX_BYTES + 1)
        source = "standard input" if file == "-" else file
        table = read_sheet(data, source, encoding, Reading(sheet, header))
        notes = _assumptions(table, Reading(sheet, header))
        try:
            found = study(dataset(table, Choice(target, names, decimal)), split)
        except SpamFilterError:
            _warn_of(notes)  # The wrong sheet or a missed header may be the cause.
            raise
        model, target, scores = found.model, found.train.target, found.scores(standardise)
        notations = found.train.notations
        notes += found.notes
        if scores.roc_auc is None:
            notes.append("There is no ROC AUC, as every test row is of one class. Try --stratify.")
    typed = [_typed(case, model, notations) for case in predict]
    notes += [remark for case in typed for _, remark in case if remark]
    _warn_of(notes)
    model = model.standardising(standardise)
    cases = [model.calculate([value for value, _ in case]) for case in typed]
    if as_json:
        say_json(_fields(model, scores, cases) | {"notes": notes})
        return
    _say_statistics(model, target)
    if scores:
        _say_scores(model, scores)
    if not (file or names or cases):
        cases = [model.calculate(values) for values in examples.WORKED_CUSTOMERS]
    for case in cases:
        _say_case(case)


def _warn_of(notes: list[str]) -> None:
    for note in notes:
        warn(note)


def _assumptions(table: Sheet, said: Reading) -> list[str]:
    """Return notes on the sheet that was taken, and on a first row that was taken for data."""
    notes = []
    if not said.sheet and (others := [title for title in table.titles if title != table.title]):
        notes.append(
            f"The sheet {quoted(table.title)} is used. "
            f"To use another, name it with --sheet: {listed(others)}."
        )
    if said.header is None and not table.has_header:
        notes.append(
            f"Row {table.row_numbers[0]} is read as data. If it names the columns, give --header."
        )
    return notes


def _typed(case: str, model: Model, notations: list[Notation]) -> list[Typed]:
    """Return a case's values. Semicolons between them leave the comma free for the numbers."""
    names = model.features
    separators = (";",) if ";" in case or len(names) == 1 else _BETWEEN_VALUES
    ways = [re.split(separator, case) for separator in separators]
    texts = next((way for way in ways if len(way) == len(names)), ways[0])
    if len(texts) != len(names):
        raise SpamFilterError(
            f"Give one value for each feature, in this order: {listed(names)}. "
            f"That is {len(names)}, not {len(texts)}. "
            "If a value holds a comma, put semicolons between the values, as in '30;87,500'."
        )
    try:
        return list(map(Notation.read, notations, texts, names))
    except SpamFilterError as error:
        raise click.BadParameter(str(error), param_hint="--predict") from error


def _fields(model: Model, scores: Performance | None, cases: list[Calculation]) -> dict[str, Any]:
    return {
        "features": model.features,
        "classes": model.classes,
        "confusion": scores and scores.confusion,
        "accuracy": scores and scores.accuracy,
        "train_accuracy": scores and scores.train_accuracy,
        "roc_auc": scores and scores.roc_auc,
        "posteriors": [case.posterior.tolist() for case in cases],
    }


def _say_statistics(model: Model, target: str) -> None:
    rows = [
        [target, *model.classes],
        ["Training rows", *(f"{size:,}" for size in model.sizes)],
        ["Prior", *(f"{prior:.3f}" for prior in model.priors)],
    ]
    for name, means, deviations in zip(model.features, model.means, model.deviations, strict=True):
        pairs = zip(means, deviations, strict=True)
        rows.append([name, *(f"{quantity(mean, sd)} ± {quantity(sd, sd)}" for mean, sd in pairs)])
    say_table(rows, "<" + ">" * len(model.classes))


def _say_scores(model: Model, scores: Performance) -> None:
    say("")
    rows = [["", *(f"Predicted {name}" for name in model.classes)]]
    for name, counts in zip(model.classes, scores.confusion, strict=True):
        rows.append([f"Truly {name}", *(f"{count:,}" for count in counts)])
    say_table(rows, "<" + ">" * len(model.classes))
    area = "" if scores.roc_auc is None else f" ROC AUC {scores.roc_auc:.3f}."
    say(
        f"Accuracy {scores.accuracy:.3f} on {counted(len(scores.labels), 'test row')}, "
        f"{scores.train_accuracy:.3f} in training.{area}"
    )


def _say_case(case: Calculation) -> None:
    model = case.model
    values = zip(model.features, case.values, strict=True)
    shares = zip(model.classes, case.posterior, strict=True)
    say("")
    say("; ".join(f"{name} {exact(value)}" for name, value in values))
    say("  " + ", ".join(f"P({name}) = {share:.3f}" for name, share in shares))
    say(f"  {case.sentence}")
