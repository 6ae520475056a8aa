"""The two built-in examples."""

import json
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, lru_cache
from importlib.resources import files

import numpy as np

from spamfilter.bayes.gaussian import Moments
from spamfilter.errors import SpamFilterError
from spamfilter.lab.columns import Sheet, name_key
from spamfilter.lab.datasets import Choice, Dataset, dataset
from spamfilter.lab.model import Model
from spamfilter.lab.notation import Notation
from spamfilter.lab.study import Split, Study, study
from spamfilter.lab.wording import listed, quoted

CUSTOMER_FILE = "Social_Network_Ads.csv"
CUSTOMER_TARGET = "Purchased"
WORKED_CUSTOMERS = ((30.0, 87_000.0), (30.0, 150_000.0), (45.0, 87_000.0))
CUSTOMER_NOTATIONS = {
    "Age": Notation(low=18, high=60, median=37),
    "EstimatedSalary": Notation(low=15_000, high=150_000, median=70_000),
}
CANCER_CURVES = ("mean radius", "mean perimeter", "worst radius", "worst perimeter")

_SHOWN_FEATURES, _SHOWN_CLASSES = ["Age", "Salary"], ["Non-buyers", "Buyers"]


@cache
def customers() -> Model:
    """Return the customer model, from the shipped statistics of its training rows."""
    shipped = json.loads((files("spamfilter.corpora") / "customers.json").read_bytes())
    sizes, means, variances = (
        np.array([entry[figure] for entry in shipped["classes"]], float).T
        for figure in ("rows", "means", "variances")
    )
    names = [entry["name"] for entry in shipped["classes"]]
    return Model(shipped["features"], names, Moments(sizes, means, variances * sizes))


def customers_with(target: str | None, features: Sequence[str]) -> Model:
    """Return the customer model with only these features, or with all if none are given."""
    model = customers()
    places = {name_key(name): place for place, name in enumerate(model.features)}
    unknown = [name for name in features if name_key(name) not in places]
    if target and name_key(target) != name_key(CUSTOMER_TARGET):
        unknown.append(target)
    if unknown:
        raise SpamFilterError(
            f"The customer example has the features {listed(model.features)} and the target "
            f"{quoted(CUSTOMER_TARGET)}. To use {quoted(unknown[0])}, give a FILE."
        )
    return model.only([*dict.fromkeys(places[name_key(n)] for n in features)] or [*places.values()])


def shown_customers() -> Model:
    """Return the customer model under the names that the page shows."""
    return replace(customers(), features=_SHOWN_FEATURES, classes=_SHOWN_CLASSES)


@lru_cache(4)  # Each keystroke asks again.
def customer_study(sheet: Sheet) -> Study:
    """Return the study of the customers' file. Refuse any other, as the page is about this one."""
    shipped = customers()
    remedy = f"This page takes {CUSTOMER_FILE}. Use “Your table” for any other."
    try:
        data = dataset(sheet, Choice(CUSTOMER_TARGET, tuple(shipped.features)))
    except SpamFilterError as error:
        raise SpamFilterError(error.wording, f" {remedy}") from error
    if len(data.classes) == len(_SHOWN_CLASSES):
        found = study(replace(data, features=_SHOWN_FEATURES, classes=_SHOWN_CLASSES), Split())
        if np.allclose(found.model.means, shipped.means):
            return found
    raise SpamFilterError(f"{sheet.name} does not hold the 400 customers in their order. {remedy}")


@cache
def cancer() -> Study:
    """Return the study of scikit-learn's breast cancer data."""
    from sklearn.datasets import load_breast_cancer

    loaded = load_breast_cancer()
    features, classes = loaded.feature_names.tolist(), loaded.target_names.tolist()
    notations = list(map(Notation.of, loaded.data.T))
    data = Dataset("diagnosis", features, classes, loaded.data, loaded.target, notations)
    return study(data, Split(seed=42, stratify=True))
