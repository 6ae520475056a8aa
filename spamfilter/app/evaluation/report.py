"""An evaluation as one HTML page that needs no other file."""

from base64 import b64encode
from collections.abc import Iterable, Mapping
from io import BytesIO
from pathlib import Path
from typing import NamedTuple

import numpy as np
from jinja2 import Environment, PackageLoader
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter
from sklearn.metrics import roc_curve

from spamfilter.app.evaluation import metrics
from spamfilter.app.evaluation.examples import Example
from spamfilter.app.evaluation.metrics import Measured, Outcomes
from spamfilter.app.evaluation.trials import Trial
from spamfilter.app.files import whole_file
from spamfilter.terms import Label

MAX_MISTAKES = 15
MIN_IN_A_BIN = 5
# They differ in dashes too, for readers who cannot tell the colours apart.
STYLES = [("#0b57d0", "-"), ("#b3261e", "--"), ("#146c2e", "-."), ("#7a5900", ":")]
PLAIN_NUMBERS = FuncFormatter(lambda number, _: f"{number:,g}")


class Mistake(NamedTuple):
    """A message that scored against its label."""

    example: Example
    verdict: str
    score: float


def write(
    path: Path, about: str, trial: Trial, measured: list[Measured], curve: Mapping[int, Trial]
) -> None:
    """Write the page, with its tables, curves and worst mistakes."""
    templates = Environment(loader=PackageLoader("spamfilter.templates", ""), autoescape=True)
    page = templates.get_template("evaluation.html").render(
        about=about,
        min_in_a_bin=MIN_IN_A_BIN,
        engine=trial.settings.engine,
        figures=metrics.figures_table(measured),
        confusion=metrics.confusion_table(measured),
        roc=_roc(measured),
        reliability=_reliability(measured),
        learning=_learning(curve, trial.engines),
        worst_ham=_worst(trial, Label.HAM, sign=1),
        worst_spam=_worst(trial, Label.SPAM, sign=-1),
    )
    with whole_file(path) as file:
        file.write(page.encode(errors="replace"))


def _worst(trial: Trial, label: str, sign: int) -> list[Mistake]:
    engine = trial.settings.engine
    scored = map(Mistake, trial.mail, trial.verdicts[engine], trial.scores[engine])
    wrong = [one for one in scored if one.example.label == label and sign * one.score > 0]
    return sorted(wrong, key=lambda one: -abs(one.score))[:MAX_MISTAKES]


def _roc(measured: list[Measured]) -> str:
    axes = _axes("Good mail lost, %", "Spam caught, %")
    for one, (colour, dashes) in zip(measured, STYLES, strict=True):
        lost, caught, _ = roc_curve(one.outcomes.labels, one.outcomes.scores)
        axes.plot(100 * lost, 100 * caught, dashes, color=colour, label=one.engine)
    axes.set_xscale("symlog", linthresh=0.1)  # all that matters happens below 1%
    axes.xaxis.set_major_formatter(PLAIN_NUMBERS)
    axes.set(xlim=(0, 100), ylim=(0, 101))
    return _picture(axes)


def _reliability(measured: list[Measured]) -> str:
    axes = _axes("Stated probability of spam", "Share that was spam")
    axes.plot([0, 1], [0, 1], color="#999999", linewidth=1)
    for one, (colour, dashes) in zip(measured, STYLES, strict=True):
        means, shares, sizes = one.outcomes.reliability()
        shown = sizes >= MIN_IN_A_BIN
        axes.plot(means[shown], shares[shown], dashes, marker=".", color=colour, label=one.engine)
    return _picture(axes)


def _learning(curve: Mapping[int, Trial], engines: Iterable[str]) -> str:
    axes = _axes("Messages learned", "1-ROCA% (lower is better)")
    for engine, (colour, dashes) in zip(engines, STYLES, strict=True):
        areas = np.array([Outcomes.of(trial, engine).area_above_roc() for trial in curve.values()])
        axes.plot(list(curve), areas, dashes, marker=".", color=colour, label=engine)
    axes.set_xscale("log")
    axes.set_yscale("symlog", linthresh=0.01)
    axes.set_ylim(bottom=0)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PLAIN_NUMBERS)
    return _picture(axes)


def _axes(across: str, up: str) -> Axes:
    axes = Figure(figsize=(4.2, 3.8), layout="constrained").add_subplot(xlabel=across, ylabel=up)
    axes.grid(color="#e5e5e5")
    axes.spines[["top", "right"]].set_visible(False)
    return axes


def _picture(axes: Axes) -> str:
    axes.legend(frameon=False, ncols=2, loc="lower center", bbox_to_anchor=(0.5, 1))
    drawn = BytesIO()
    figure = axes.get_figure(root=True)
    assert figure
    figure.savefig(drawn, format="svg")
    return f"data:image/svg+xml;base64,{b64encode(drawn.getvalue()).decode()}"
