"""gaussian: Naive Bayes on a table of numbers. It opens no store."""

import csv
from collections.abc import Sequence
from typing import Any

import click

from spamfilter.cli.inputs import read_start
from spamfilter.cli.output import json_option, say, say_json, say_table, warn
from spamfilter.errors import SpamFilterError
from spamfilter.formatting import counted
from spamfilter.lab import examples
from spamfilter.lab.columns import MAX_BYTES, read_sheet
from spamfilter.lab.datasets import Choice, dataset
from spamfilter.lab.model import Calculation, Model
from spamfilter.lab.scores import Performance
from spamfilter.lab.study import Split, study
from spamfilter.lab.wording import exact, quantity
from spamfilter.tables.numbers import MARKS, parse_number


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
        notes = [
            "This is the built-in customer example. It has no rows, and so no confusion matrix, "
            f"accuracy or ROC AUC. To test it, give {examples.CUSTOMER_FILE}."
        ]
    else:
        data = read_start(file, MAX_BYTES + 1)
        sheet = read_sheet(data, "standard input" if file == "-" else file, encoding)
        found = study(dataset(sheet, Choice(target, names, decimal)), split)
        model, target, scores = found.model, found.train.target, found.scores(standardise)
        notes = list(found.notes)
        if scores.roc_auc is None:
            notes.append("There is no ROC AUC, as every test row is of one class. Try --stratify.")
    for note in notes:
        warn(note)
    model = model.standardising(standardise)
    cases = [model.calculate(_values(case, decimal)) for case in predict]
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


def _values(case: str, decimal: str | None) -> list[float]:
    """Return a case's numbers. Semicolons between them leave the comma free for decimals."""
    texts = case.split(";" if ";" in case else ",")
    mark = decimal if ";" in case else None
    try:
        return [
            parse_number(text, f"value {n} of {case!r}", mark) for n, text in enumerate(texts, 1)
        ]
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
