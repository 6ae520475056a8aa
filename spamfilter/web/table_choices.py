"""What was chosen on Your table: taken from the address, or else remembered in the session.

The cookie is small, so it holds the places of columns and not their names.
"""

from dataclasses import astuple
from typing import Any

from flask import request, session

from spamfilter.lab.columns import Reading, Sheet
from spamfilter.lab.datasets import Choice
from spamfilter.lab.model import Calculation
from spamfilter.tables.numbers import MARKS

MAX_REMEMBERED_VALUES = 40
_HEADER = {"yes": True, "no": False}


def reading_for(checksum: str) -> Reading:
    """Return the sheet and header that are asked for, or else those last used with this file."""
    kept, args = session.get("table", {}), request.args
    if kept.get("file") == checksum and args.keys().isdisjoint(("sheet", "header")):
        return Reading(*kept.get("reading", ()))
    return Reading(args.get("sheet") or None, _HEADER.get(args.get("header", "")))


def choice_for(checksum: str, sheet: Sheet) -> Choice:
    """Return the columns that are asked for, passing over names that this file lacks."""
    names, args = [column.name for column in sheet.columns], request.args
    if (kept := _kept(checksum, sheet)) and args.keys().isdisjoint(
        ("target", "feature", "decimal")
    ):
        target = None if kept["target"] is None else names[kept["target"]]
        return Choice(target, tuple(names[place] for place in kept["features"]), kept["decimal"])
    target = args["target"] if args.get("target") in names else None
    features = tuple(name for name in args.getlist("feature") if name in {*names} - {target})
    return Choice(target, features, args["decimal"] if args.get("decimal") in MARKS else None)


def last_case(checksum: str, sheet: Sheet) -> tuple[dict[str, float], bool]:
    """Return the last case's values by feature, and whether Standardise was on."""
    kept = _kept(checksum, sheet)
    values = {sheet.columns[place].name: value for place, value in kept.get("values", ())}
    return values, kept.get("standardised", False)


def remember(checksum: str, sheet: Sheet, choice: Choice, case: Calculation) -> None:
    """Keep the choice, and the case if it was typed, for the next visit with this file."""
    places = {column.name: place for place, column in enumerate(sheet.columns)}
    values = last_case(checksum, sheet)[0]
    if "v0" in request.args:
        values |= dict(zip(case.model.features, case.values.tolist(), strict=True))
    session["table"] = {
        "file": checksum,
        "reading": astuple(reading_for(checksum)),
        "table": [sheet.title, sheet.has_header],
        "target": places.get(choice.target or ""),
        "features": [places[name] for name in choice.features],
        "decimal": choice.decimal,
        "values": [[places[name], value] for name, value in values.items()][:MAX_REMEMBERED_VALUES],
        "standardised": case.model.standardised,
    }


def _kept(checksum: str, sheet: Sheet) -> dict[str, Any]:
    """Return what is remembered, unless it is of another file, sheet or header."""
    kept: dict[str, Any] = session.get("table", {})
    is_same = kept.get("file") == checksum and kept.get("table") == [sheet.title, sheet.has_header]
    return kept if is_same else {}
