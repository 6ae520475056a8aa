"""The Gaussian tab's two explainers: base rates and smoothing."""

from dataclasses import asdict

from flask import Blueprint, g, render_template, request

from spamfilter.app.scoring.verdicts import CLASSES
from spamfilter.errors import SpamFilterError
from spamfilter.lab import base_rates, smoothing
from spamfilter.lab.base_rates import MEDICAL_TEST, Rates
from spamfilter.tables.numbers import parse_number
from spamfilter.web.filters import good
from spamfilter.web.views.gaussian import helpers

blueprint = Blueprint("explainers", __name__, url_prefix="/gaussian")
blueprint.context_processor(helpers)


@blueprint.get("/base-rates")
def rates() -> str:
    """Show what a positive result means at the rates in the address."""
    given = [
        parse_number(request.args.get(name, str(usual)), "the " + name.replace("_", " "))
        for name, usual in asdict(MEDICAL_TEST).items()
    ]
    return render_template("lab/base_rates.html", rates=Rates(*given), mail="mail" in request.args)


@blueprint.get("/base-rates/filter")
def filter_rates() -> str:
    """Show what a spam verdict means at the account's own measured rates."""
    try:
        measured, outcome = base_rates.of_filter(g.account)
    except SpamFilterError as error:
        return render_template("lab/base_rates.html", rates=MEDICAL_TEST, problem=good(str(error)))
    return render_template("lab/base_rates.html", rates=measured, outcome=outcome, mail=True)


@blueprint.route("/smoothing", methods=["GET", "POST"])
def veto() -> str:
    """Show a text scored with and without smoothing. It is posted, so that no log keeps it."""
    text = request.form["text"] if "text" in request.form else smoothing.suggestion(g.account)
    page = {"text": text, "max_length": smoothing.MAX_CHARACTERS, "classes": CLASSES}
    try:
        comparison = smoothing.compare(g.account, text)
    except SpamFilterError as error:
        return render_template("lab/smoothing.html", problem=str(error), **page)
    return render_template("lab/smoothing.html", comparison=comparison, **page)
