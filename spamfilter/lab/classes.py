"""The classes in a target column: which spellings are one class, and which cells have none."""

import math
import re
import unicodedata
from collections import Counter

import numpy as np

from spamfilter.bayes.core import Ints
from spamfilter.lab.columns import BLANKS, Column
from spamfilter.lab.wording import listed, quoted
from spamfilter.tables.column_names import FLAGS

_GENOTYPE = re.compile(r"(?:([a-z])\1)+")  # AA, Aa or AaBb, in lower case
_CODE = re.compile(r"[A-Z][a-z]|[A-Z]{2,5}")  # EU, APAC or Ca


def classes_in(target: Column, notes: list[str]) -> tuple[list[str], Ints]:
    """Return the sorted class names, and each row's place among them: −1 where it has none."""
    keys: list[tuple[float, str] | None]
    if target.numeric.any() and (target.numeric | target.blank).all():
        numbers = target.readings.values("point").tolist()
        keys = [None if math.isnan(number) else (number, "") for number in numbers]
    else:
        keys = [(0, key) if key else None for key in _text_keys(target, notes)]
    spellings: dict[tuple[float, str], Counter[str]] = {
        key: Counter() for key in sorted(set(filter(None, keys)))
    }
    for key, text, count in zip(keys, target.texts, np.bincount(target.codes), strict=True):
        if key:
            spellings[key][text] = count
    if several := next((list(texts) for texts in spellings.values() if len(texts) > 1), None):
        notes.append(
            f"In {quoted(target.name)}, spellings such as {listed(several)} are one class."
        )
    places = {key: place for place, key in enumerate(spellings)}
    labels = np.array([places[key] if key else -1 for key in keys])[target.codes]
    names = (texts.most_common(1)[0][0] for texts in spellings.values())
    return [re.sub(r"^(\d+)[.,]0$", r"\1", name) for name in names], labels


def _text_keys(target: Column, notes: list[str]) -> list[str]:
    """Return what each distinct text is compared by; "" where it stands for a missing value."""
    texts = [" ".join(unicodedata.normalize("NFKC", text).split()) for text in target.texts]
    named = [text for text in texts if text.casefold() not in BLANKS]
    folded = {text.casefold() for text in named}
    missing, where = BLANKS, f"In {quoted(target.name)}"
    if na := next((text for text in texts if text in ("NA", "Na")), None):
        among_codes = all(map(_CODE.fullmatch, named)) and not folded <= FLAGS.keys()
        if among_codes:
            missing = BLANKS - {"na"}
            notes.append(f'{where}, "{na}" is a class. If it means no value, empty those cells.')
        else:
            notes.append(
                f'{where}, "{na}" means no value. If it is a class, give it a longer name.'
            )
    # Letter case is all that tells genotypes apart, or the classes "A" and "a" on their own.
    keeps_case = {key for key in folded if _GENOTYPE.fullmatch(key) or len(key) == len(folded) == 1}
    keys = []
    for text in texts:
        key = text.casefold()
        keys.append("" if key in missing else f"{key} {text}" if key in keeps_case else key)
    return keys
