"""The Gaussian tab's three tables: the customers, breast cancer, and the account's own."""

from collections.abc import Sequence
from typing import Any

from flask import Blueprint, flash, g, redirect, render_template, request, url_for
from werkzeug import Response

from spamfilter.errors import Option, SpamFilterError, worded
from spamfilter.formatting import percentage
from spamfilter.lab import cases, columns, datasets, examples, plots, uploads, wording
from spamfilter.lab.cases import Preset
from spamfilter.lab.model import Model
from spamfilter.lab.notation import Typed
from spamfilter.lab.study import MAX_SCOREBOARD_ROWS, Study
from spamfilter.web import table_choices
from spamfilter.web.context import wants_json
from spamfilter.web.security import accepts

blueprint = Blueprint("gaussian", __name__, url_prefix="/gaussian")

MAX_CURVES = 12
_USUAL_CURVES = 4
_FORM_BYTES = 10_000  # what the upload's form adds to its file
_PICKER_FIELDS = {
    Option.DECIMAL_MARK: "“Point” or “Comma”",
    Option.HEADER: "“Column names” under “First row”",
}
_PAGES = f"<any({uploads.CUSTOMERS}, {uploads.TABLE}):page>"


@blueprint.context_processor
def helpers() -> dict[str, object]:
    """Return what the tab's templates use to word and draw figures."""
    limits = {
        "bytes": columns.MAX_BYTES,
        "rows": columns.MAX_ROWS,
        "columns": columns.MAX_COLUMNS,
        "curves": MAX_CURVES,
        "dots": plots.MAX_DOTS,
        "scoreboard": MAX_SCOREBOARD_ROWS,
    }
    return {"wording": wording, "percentage": percentage, "plots": plots, "limits": limits}


@blueprint.get("")
def customers() -> str:
    """Show the customer example, with its rows if they were uploaded."""
    file = uploads.find(g.account, uploads.CUSTOMERS)
    sheet = uploads.read(file, columns.AUTOMATIC) if file else None
    study = examples.customer_study(sheet) if sheet else None
    model = study.model if study else examples.shown_customers()
    views = _views(model, study, cases.worked_customers())
    return render_template(
        "lab/customers.html", file=file, sheet=sheet, file_name=examples.CUSTOMER_FILE, **views
    )


@blueprint.get("/breast-cancer")
def cancer() -> str:
    """Show the breast cancer example."""
    study = examples.cancer()
    curves = [study.model.features.index(name) for name in examples.CANCER_CURVES]
    return render_template(
        "lab/cancer.html", **_views(study.model, study, cases.presets(study), curves)
    )


@blueprint.get("/table")
def table() -> str | Response:
    """Show the account's own table, or the form to upload one."""
    file = uploads.find(g.account, uploads.TABLE)
    checksum = file.checksum if file else ""
    if _is_of_another_file(checksum):
        return _start_again(uploads.TABLE)
    if file is None:
        return render_template("lab/table.html")
    reading, sheet = table_choices.reading_for(checksum), None
    picker: dict[str, Any] = {"file": file, "reading": reading}
    try:
        sheet = uploads.read(file, reading)
        choice = table_choices.choice_for(checksum, sheet)
        picker |= {
            "sheet": sheet,
            "choice": choice,
            "target": datasets.target_of(sheet, choice),
            "why_not": datasets.why_not_a_feature,
        }
        study = uploads.table_study(sheet, choice)
    except SpamFilterError as error:  # Another sheet or other columns may do, so they are offered.
        titles = sheet.titles if sheet else uploads.sheet_titles(file)
        problem = worded(error.wording, _PICKER_FIELDS)
        return render_template("lab/table.html", problem=problem, titles=titles, **picker)
    last_case = table_choices.last_case(checksum, sheet)
    views = _views(study.model, study, cases.presets(study), (), last_case)
    table_choices.remember(checksum, sheet, choice, views["case"])
    return render_template("lab/table.html", titles=sheet.titles, **picker, **views)


@blueprint.post(f"/{_PAGES}/upload")
@accepts(columns.MAX_BYTES + _FORM_BYTES)
def upload(page: str) -> Response:
    """Store a page's file."""
    file = request.files.get("file")
    try:
        if not (file and file.filename):
            raise SpamFilterError("No file came with the form. Choose one, and send it again.")
        uploads.keep(g.account, page, file.filename, file.read(), request.form.get("encoding", ""))
    except SpamFilterError as error:
        flash(worded(error.wording, {}), "error")  # A page has no options to name.
        return redirect(url_for(f".{page}"), 303)
    return redirect(url_for(f".{page}", _anchor="map" if page == uploads.CUSTOMERS else None), 303)


@blueprint.post(f"/{_PAGES}/remove")
def remove(page: str) -> Response:
    """Delete a page's file."""
    file = uploads.find(g.account, page)
    if _is_of_another_file(file.checksum if file else ""):
        return _start_again(page)
    uploads.delete(g.account, page)
    flash("The file is removed.", "success")
    return redirect(url_for(f".{page}"), 303)


def _is_of_another_file(checksum: str) -> bool:
    """Return whether the request comes from a page that shows a file which is gone."""
    return "file" in request.values and request.values["file"] != checksum


def _start_again(page: str) -> Response:
    sentence = "That page showed a file that has since been replaced or removed."
    if wants_json():
        raise SpamFilterError(f"{sentence} Reload it.")
    flash(sentence, "warning")
    return redirect(url_for(f".{page}"), 303)


def _views(
    model: Model,
    study: Study | None,
    presets: list[Preset],
    curves: Sequence[int] = (),
    last_case: tuple[dict[str, float], bool] | None = None,
) -> dict[str, Any]:
    last_values, was_standardised = last_case or ({}, False)
    # Browsers send nothing for a switch that is off, so "v0" shows that the form was sent.
    stays_on = was_standardised and "v0" not in request.args
    model = model.standardising("standardise" in request.args or stays_on)
    notations = study.train.notations if study else [*examples.CUSTOMER_NOTATIONS.values()]
    typed: list[Typed] = []
    for n, (name, notation) in enumerate(zip(model.features, notations, strict=True)):
        last = notation.write(last_values.get(name, presets[0].values[n]))
        typed.append(notation.read(request.args.get(f"v{n}", last), name))
    values = [value for value, _ in typed]
    varying_first = sorted(range(len(values)), key=lambda n: not model.spreads[n])
    usual = curves or varying_first[:_USUAL_CURVES]
    shown = (_requested_features("curve", model) or list(usual))[:MAX_CURVES]
    pair = [*dict.fromkeys([*_requested_features("axis", model), *usual])][:2]
    return {
        "model": model,
        "study": study,
        "case": model.calculate(values),
        "presets": presets,
        "sliders": cases.sliders(model),
        "shown": shown,
        "pair": pair,
        "notations": notations,
        "remarks": [remark for _, remark in typed if remark],
    }


def _requested_features(name: str, model: Model) -> list[int]:
    places = request.args.getlist(name, type=int)
    return [place for place in dict.fromkeys(places) if 0 <= place < len(model.features)]
