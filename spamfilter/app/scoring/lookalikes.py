"""Domains and display names that pass for others.

Both are compared as skeletons, in which letters that look alike are one letter. A known domain is
indexed under its skeleton's first letters, whole and with each of them left out. Another domain's
keys then find the few that it may imitate, however many are known.
"""

import re
import unicodedata
from contextlib import suppress
from functools import lru_cache

from spamfilter.app.scoring.providers import is_provider
from spamfilter.mail.domains import organisation_of
from spamfilter.tokens.lookalikes import latin_for

INDEXED_LETTERS = 6
MAX_WORDS = 8
# A shorter name is one slip away from, or a part of, too many honest ones.
MIN_AS_WORD, MIN_FOR_SWAP, MIN_FOR_ANY_SLIP, MIN_AS_PART, MIN_FOR_TWO_ADDED = 3, 4, 5, 6, 8

_ALIKE = str.maketrans("01iq345ıłøđħ", "ollgeasllodh")
_ALIKE_PAIRS = {"rn": "m", "vv": "w", "cl": "d", "ß": "ss"}
_REPEATS = re.compile(r"(.)\1+")
_WORD = re.compile(r"[^\W_]+")
# These words say nothing of who the sender is.
_GENERIC = """account accounts admin alert alerts app auth billing care center centre co com contact
    corp customer customers daemon delivery department desk do dr email gmbh help helpdesk hello id
    inc info llc login ltd mail mailer mr mrs ms my news newsletter no noreply not notice
    notification notifications official online plc portal postmaster reply sales secure security
    service services subsystem support system team the update updates verify web www""".split()  # noqa: SIM905
# Nor do these, which name a desk that many firms have.
_DESKS = """assistance atendimento bestellung bookings buchhaltung cliente client clients
    enquiries finance hr human invoice invoices klantenservice kontakt kundendienst kundenservice
    marketing order orders payable payroll receipts receivable reception rechnung
    reservations resources shipping""".split()  # noqa: SIM905
# These may stand in a name, and are also often joined to a short one.
_TRADES = "bank card express group parcel pay shop store tracking".split()  # noqa: SIM905
_ADDED_WORD = re.compile("|".join(sorted(_GENERIC + _TRADES, key=len, reverse=True)))
_GENERIC_WORDS = frozenset(_GENERIC + _DESKS)


def keys_of_domain(known: str) -> set[str]:
    """Return the keys under which a known registered domain is indexed."""
    return _with_one_left_out(_short_skeleton(_labels(known)[0]))


def keys_like_domain(domain: str) -> frozenset[str]:
    """Return the keys of the known domains that this one may imitate."""
    labels = _labels(domain)[-MAX_WORDS:-1]
    forms = {_short_skeleton(form) for label in labels for form in _forms(label)}
    whole, size = _short_skeleton("".join(labels)), INDEXED_LETTERS - 1
    parts = (whole[start : start + size] for start in range(len(whole) - size + 1))
    return frozenset(parts).union(*map(_with_one_left_out, forms))


@lru_cache(maxsize=4096)
def looks_like(domain: str, known: str) -> bool:
    """Return whether a domain passes for a known registered domain that is another owner's."""
    labels, real = _labels(domain), _labels(known)[0]
    suffix_labels = organisation_of(domain).count(".")
    *subdomains, name = labels[: -suffix_labels or None]
    if _is_numbered_twin(name, real):
        return False
    if _is_misspelling(name, real):
        return True
    if is_provider(known) or real in _GENERIC or len(real) < MIN_AS_WORD:
        return False
    if f"-{known}-".replace(".", "-") in f"-{domain}-".replace(".", "-"):
        return True
    if len(real) < MIN_AS_PART:
        # Without its doubled letters, too little may be left of it to stand for anybody.
        skeleton = _short_skeleton if len(_short_skeleton(real)) >= MIN_AS_WORD else _skeleton
        return skeleton(real) in map(skeleton, _forms(name))
    is_part = _short_skeleton(real) in _short_skeleton("".join([*subdomains, name]))
    return is_part or any(_is_misspelling(form, real) for form in _forms(name))


def keys_of_name(name: str, known: str) -> set[str]:
    """Return the keys under which a known sender's display name is indexed, if it names anybody.

    A word that is also the sender's domain is a key of its own, as "Quay" is for "Quay Bank".
    """
    words = () if " via " in name.lower() else _name_words(name)
    brand = "" if "@" in known else _skeleton(_labels(known)[0])
    return {"".join(words), *(word for word in words[:1] if word == brand)} - {""}


@lru_cache(maxsize=4096)
def keys_like_name(name: str) -> frozenset[str]:
    """Return the keys of the known display names that this one may bear."""
    words = _name_words(name)
    return frozenset(filter(None, (*_runs(words), "".join(reversed(words)))))


def bears_name(name: str, known_name: str, known: str) -> bool:
    """Return whether a name that holds a known one bears it, given the known sender's domain.

    One word of several must be the domain's too, or "Ann" would be borne by every Ann.
    """
    words, key = _name_words(name), "".join(_name_words(known_name))
    if key not in keys_like_name(name):  # It holds only the word that is also the domain.
        return len(words) == 1
    is_one_of_several = len(words) > 1 and key in words and len(_name_words(known_name)) == 1
    return not is_one_of_several or (
        "@" not in known and key in map(_skeleton, _forms(_labels(known)[0]))
    )


@lru_cache(maxsize=4096)
def _name_words(name: str) -> tuple[str, ...]:
    """Return the skeletons of a name's telling words, with "Doe, Jane" as "Jane Doe"."""
    last, _, first = _unaccented(name).rpartition(",")
    words = _WORD.findall(f"{first} {last}".replace("'", "").replace("’", ""))
    telling = [w for w in words if (len(w) > 1 or not w.isascii()) and w not in _GENERIC_WORDS]
    if not telling and all(len(word) == 1 for word in words):  # It is spelled out, as in "A.B.C."
        telling = ["".join(words)] * (len(words) > 1)
    return tuple(map(_skeleton, telling[:MAX_WORDS]))


def _labels(domain: str) -> list[str]:
    """Return a domain's labels in their own script."""
    labels = domain.split(".")
    for place, label in enumerate(labels):
        if label.startswith("xn--"):
            with suppress(UnicodeError):
                decoded = label[4:].encode().decode("punycode")
                labels[place] = decoded if decoded.isprintable() else label
    return labels


def _forms(label: str) -> set[str]:
    """Return a label, and what is left of it without words that may have been added."""
    words = label.split("-")[:MAX_WORDS]
    forms = {
        label,
        *_runs(words),
        *("".join(words[:n] + words[n + 1 :]) for n in range(len(words))),
    }
    for found in list(_ADDED_WORD.finditer(label))[:MAX_WORDS]:
        is_at_edge = found.start() == 0 or found.end() == len(label)
        if len(found[0]) > 2 or (is_at_edge and found[0] in ("my", "id")):
            forms.add(label[: found.start()] + label[found.end() :])
    return {form for form in forms if len(form) > 1}


def _runs(words: list[str] | tuple[str, ...]) -> list[str]:
    """Return each run of neighbouring words, joined."""
    return ["".join(words[start:end]) for end in range(len(words) + 1) for start in range(end)]


def _with_one_left_out(skeleton: str) -> set[str]:
    start = skeleton[:INDEXED_LETTERS]
    if len(start) < MIN_AS_WORD:
        return {start}
    return {start, *(start[:place] + start[place + 1 :] for place in range(len(start)))}


def _is_numbered_twin(name: str, real: str) -> bool:
    """Return whether two names differ only in their numbers, as route9 and route66 do."""
    is_reordered = sorted(name) == sorted(real)
    return not is_reordered and re.sub(r"\d+", "#", name) == re.sub(r"\d+", "#", real)


def _is_misspelling(name: str, real: str) -> bool:
    """Return whether a name looks the same as the real one, or is a slip away from it."""
    return any(
        _is_slip(spell(name), spell(real), len(real)) for spell in (_short_skeleton, _unaccented)
    )


def _is_slip(name: str, real: str, length: int) -> bool:
    if name == real:
        return True
    is_same_start = name[:1] == real[:1]
    letters = iter(name)
    only_adds = all(letter in letters for letter in real)  # Each search goes on from the last.
    if only_adds and len(name) - len(real) <= 1 + (length >= MIN_FOR_TWO_ADDED):
        return length >= MIN_FOR_SWAP
    while name and real and name[0] == real[0]:
        name, real = name[1:], real[1:]
    while name and real and name[-1] == real[-1]:
        name, real = name[:-1], real[:-1]
    if len(real) == 2 and name == real[::-1]:
        return length >= MIN_FOR_SWAP
    # Another first letter is easily seen, and makes another word of a short name.
    least = MIN_FOR_ANY_SLIP if is_same_start else MIN_FOR_TWO_ADDED
    return len(name) <= len(real) == 1 and length >= least


def _short_skeleton(label: str) -> str:
    """Return a label's skeleton without hyphens, and with each doubled letter once."""
    return _REPEATS.sub(r"\1", _skeleton(label.replace("-", "")))


def _skeleton(word: str) -> str:
    if not word.isascii():
        word = "".join(x if x.isascii() else latin_for(x) or x for x in _unaccented(word))
    word = word.translate(_ALIKE)
    for pair, letter in _ALIKE_PAIRS.items():
        word = word.replace(pair, letter)
    return word


def _unaccented(text: str) -> str:
    """Return text in lower case, and without accents or styles."""
    if text.isascii():
        return text.lower()
    parts = unicodedata.normalize("NFKD", text.replace("™", ""))
    return "".join(part for part in parts if unicodedata.category(part) != "Mn").lower()
