"""From a file's columns to features and classes. Whatever is left out gets a note."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from spamfilter.bayes.core import Floats, Ints
from spamfilter.errors import Option, SpamFilterError
from spamfilter.lab.classes import classes_in
from spamfilter.lab.columns import Column, Sheet
from spamfilter.lab.notation import MAX_FRACTION, Notation
from spamfilter.lab.wording import listed, quoted
from spamfilter.tables.numbers import MARKS, MAX_MAGNITUDE

MAX_CLASSES = 100
_USUAL_CLASSES = 10


@dataclass(frozen=True)
class Choice:
    """The user's choice of columns: by default the last as target, other numbers as features."""

    target: str | None = None
    features: tuple[str, ...] = ()
    decimal: str | None = None  # "point" or "comma"


@dataclass(frozen=True, eq=False)
class Dataset:
    """Complete rows of numbers, each with its class."""

    target: str
    features: list[str]
    classes: list[str]  # sorted
    rows: Floats  # (rows, features)
    labels: Ints  # (rows,): places in `classes`
    notations: list[Notation]  # one for each feature, from all the rows
    notes: Sequence[str] = ()


def dataset(sheet: Sheet, choice: Choice) -> Dataset:
    """Return the sheet's complete rows, for the choice of target and features."""
    notes = list(sheet.notes)
    target = target_of(sheet, choice)
    features = _features(sheet, target, choice, notes)
    marks = {column: _decimal_mark(sheet, column, choice.decimal, notes) for column in features}
    rows = np.column_stack([_values(sheet, column, mark, notes) for column, mark in marks.items()])
    classes, labels = classes_in(target, notes)
    gaps = np.column_stack([np.isnan(rows), labels < 0])
    for column, gap in zip([*features, target], gaps.T, strict=True):
        if gap.any():
            first = f"row {sheet.row_numbers[gap.argmax()]}"
            where = first if gap.sum() == 1 else f"{gap.sum():,} rows, first {first}"
            notes.append(f"Left out for a missing value in {quoted(column.name)}: {where}.")
    whole = ~gaps.any(axis=1)
    if not whole.any():
        emptiest = [*features, target][gaps.sum(axis=0).argmax()]
        raise SpamFilterError(
            f"No row has all its values. Fill in {quoted(emptiest.name)}, or choose other columns."
        )
    present, labels = np.unique(labels[whole], return_inverse=True)
    names = [column.name for column in features]
    notations = [
        Notation.of(values, marks[column], "%" if column.per_cent.any() else column.unit)
        for column, values in zip(features, rows[whole].T, strict=True)
    ]
    classes = [classes[n] for n in present]
    found = Dataset(target.name, names, classes, rows[whole], labels, notations, notes)
    others = [c.name for c in sheet.columns if c is not target and _looks_like_classes(c)]
    another = "choose another target" + (f", such as {listed(others)}" if others else "")
    _check_classes(found, sheet, sheet.row_numbers[whole], another)
    if not choice.target and target is not sheet.columns[-1]:
        notes.append(f"The target is {quoted(target.name)}, as no column after it varies.")
    if not choice.target and target.holds_numbers and len(found.classes) > _USUAL_CLASSES:
        notes.append(
            f"The target is the last column, {quoted(target.name)}, whose {len(found.classes)} "
            f"values are each taken as a class. If it is a measurement, {another}."
        )
    return found


def target_of(sheet: Sheet, choice: Choice) -> Column:
    """Return the column of classes: the one named, or else the last.

    Empty or constant columns at the end are passed over, if the one before holds classes.
    """
    if choice.target:
        return sheet.column(choice.target)
    varying = next((column for column in reversed(sheet.columns) if column.variety > 1), None)
    return varying if varying and _looks_like_classes(varying) else sheet.columns[-1]


def _looks_like_classes(column: Column) -> bool:
    return 1 < column.variety <= min(_USUAL_CLASSES, len(column.codes) / 4)


def why_not_a_feature(column: Column) -> str | None:
    """Return why the column is no feature by default, or None if it is one."""
    if column.is_id:
        return "it looks like an ID"
    if column.blank.mean() > 0.5:
        return "it is mostly empty"
    return None if column.holds_numbers else "it holds text"


def _features(sheet: Sheet, target: Column, choice: Choice, notes: list[str]) -> list[Column]:
    if choice.features:
        features = list(map(sheet.column, choice.features))
        for column in features:
            if column is target or features.count(column) > 1:
                role = "as the target and as a feature" if column is target else "twice"
                raise SpamFilterError(f"{quoted(column.name)} is chosen {role}. Choose it once.")
        return features
    reasons = {c: why_not_a_feature(c) for c in sheet.columns if c is not target}
    if all(reasons.values()):
        names = listed([column.name for column in sheet.columns])
        raise SpamFilterError(
            f"{sheet.name} has no column of measurements beside the target {quoted(target.name)}. "
            f"Add one, or choose the features yourself from {names}."
        )
    notes += [f"Left out {quoted(c.name)}: {why}." for c, why in reasons.items() if why]
    return [column for column, why in reasons.items() if not why]


def _values(sheet: Sheet, column: Column, mark: str | None, notes: list[str]) -> Floats:
    """Return the column's numbers, with NaN where a value is missing."""
    values = column.readings.values(mark or "point")[column.codes]
    faults = {
        "is not a number": ~column.numeric & ~column.blank,
        f"is beyond the limit of {MAX_MAGNITUDE:g}": np.abs(values) > MAX_MAGNITUDE,
    }
    for fault, rows in faults.items():
        if rows.any():
            raise SpamFilterError(
                f"{_cell(sheet, column, int(rows.argmax()))} {fault}. "
                "Correct it, or leave that column out of the features."
            )
    return _in_per_cent(sheet, column, values, notes) if column.per_cent.any() else values


def _in_per_cent(sheet: Sheet, column: Column, values: Floats, notes: list[str]) -> Floats:
    """Return a column's per cents. Beside 90%, both 85 and 0.85 mean 85%."""
    sizes = np.abs(values)
    signed, bare = (sizes > 0) & column.per_cent, (sizes > 0) & ~column.per_cent
    small = bare & (sizes <= MAX_FRACTION)
    if not (signed.any() and small.any()):
        return values
    # The ratio is near 1 if the bare numbers are per cents, and near 100 if they are fractions.
    ratio = np.median(sizes[signed]) / np.median(sizes[small])
    has_large = (small != bare).any()
    if ratio < 5 or (has_large and sizes[small].min() >= 1):
        return values
    first = int(small.argmax())
    cell, value = _cell(sheet, column, first), values[first]
    if ratio < 20 or has_large:
        raise SpamFilterError(
            f"{cell} could be {value:g}% or {100 * value:g}%. "
            "Write a per cent sign in every cell of that column, or in none."
        )
    notes.append(f"{cell} is read as {100 * value:g}%, since other cells have a per cent sign.")
    return np.where(bare, 100 * values, values)


def _decimal_mark(sheet: Sheet, column: Column, chosen: str | None, notes: list[str]) -> str | None:
    """Return the mark for 1,234 and 1.234: the column's own, else the chosen, else the file's."""
    doubtful = column.readings.is_ambiguous[column.codes]
    own = column.readings.marks
    if not doubtful.any():  # Only typed values need the mark.
        marks = own or sheet.marks
        # A workbook's or JSON's numbers have a point, whatever their owner writes.
        is_shown = marks == {"comma"} or (len(marks) == 1 and sheet.separator)
        return chosen or (min(marks) if is_shown else None)
    if chosen and (len(own) != 1 or chosen in own):
        return chosen
    marks = own or sheet.marks
    if chosen:
        notes.append(f"{quoted(column.name)} keeps its decimal {min(own)}, which its cells show.")
    if len(marks) == 1:
        return next(iter(marks))
    first = int(doubtful.argmax())
    cell = _cell(sheet, column, first)
    written = "comma" if "," in column.cell(first) else "point"
    if not own:
        if written == "point" and sheet.separator != ";":
            return "point"
        zeros = all(MARKS[written] + "000" in column.cell(n) for n in np.flatnonzero(doubtful))
        if zeros or sheet.separator == ",":
            notes.append(f"{cell} is read with its {written} as a thousands separator.")
            return "point" if written == "comma" else "comma"
    point, comma = (values[column.codes[first]] for values in column.readings)
    raise SpamFilterError(
        f"{cell} could be {point:g} or {comma:g}.",
        (" Choose the decimal mark: ", Option.DECIMAL_MARK, "."),
    )


def _cell(sheet: Sheet, column: Column, position: int) -> str:
    where = f"column {quoted(column.name)}, row {sheet.row_numbers[position]}"
    return f"In {where}, {quoted(column.cell(position))}"


def _check_classes(found: Dataset, sheet: Sheet, row_numbers: Ints, another: str) -> None:
    sizes, target = np.bincount(found.labels), f"The target {quoted(found.target)}"
    if len(sizes) < 2:
        raise SpamFilterError(
            f"{target} has only the class {quoted(found.classes[0])}. "
            f"Add rows of another class, or {another}."
        )
    if len(sizes) > MAX_CLASSES or (sizes == 1).sum() > max(len(sizes) / 4, 2):
        raise SpamFilterError(
            f"{target} has {len(sizes):,} different values in {sizes.sum():,} rows. It must "
            f"sort the rows into classes, {MAX_CLASSES} at most: {another}."
        )
    if sizes.min() == 1:
        rare = int(sizes.argmin())
        may_be_header = not sheet.has_header and sizes[found.labels[0]] == 1
        header = (f" If row {row_numbers[0]} names the columns, choose ", Option.HEADER, ".")
        raise SpamFilterError(
            f"{target} has only one row of the class {quoted(found.classes[rare])} "
            f"(row {row_numbers[found.labels == rare][0]}), and one row has no spread. "
            f"Correct it, remove it, add more of its class, or {another}.",
            header if may_be_header else "",
        )
