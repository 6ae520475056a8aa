"""Letters that pass for Latin ones: styled letters, and Unicode's confusables from any script."""

import re
import unicodedata
from functools import lru_cache

# Styles that Unicode's own normalisation leaves alone.
_STYLED_NAME = re.compile(
    r"(?:LATIN LETTER SMALL CAPITAL|NEGATIVE (?:CIRCLED|SQUARED) LATIN CAPITAL LETTER) ([A-Z])"
)
# Classes of many letters are slow to compile, so `re` does it when a text first needs them.
_SMALL_CAPITALS = r"\u0262\u026a\u0274\u0280\u028f\u0299\u029c\u029f\u1d00-\u1d22\ua730\ua731"
_SMALL_CAPITAL = f"[{_SMALL_CAPITALS}]"
_LATIN = rf"[a-zA-Z\xc0-\xd6\xd8-\xf6\xf8-\u024f{_SMALL_CAPITALS}]"
# All alphabets but the Latin letters of Europe's languages, such as the Turkish dotless i.
# Scripts without spaces are left out: they touch Latin words in ordinary text.
_OTHER_LETTER = (
    r"[\u0180-\u02af\u0370-\u0dff\u10a0-\u10ff\u1200-\u177f\u1800-\u1dbf\u1f00-\u1fff"
    r"\u2c00-\u2dff\ua000-\uabff\U00010000-\U0001cfff\U0001e000-\U0001efff]"
)
_BESIDE_ASCII = rf"{_OTHER_LETTER}(?:(?<=[a-zA-Z].)|(?=[a-zA-Z]))"
# Hebrew and Arabic join their prefixes to foreign words.
_PREFIX = re.compile(r"[\u05d0-\u05ea\u0621-\u064a]*")
# Unicode has no small capital F or Q that most fonts show, so text generators use these.
_F, _Q = "\u0493", "\u01eb"


def unstyled(character: str) -> str:
    """Return the plain letter for a small capital or a letter in a filled box, or else ""."""
    styled = _STYLED_NAME.fullmatch(unicodedata.name(character, ""))
    return styled[1].lower() if styled else ""


def may_hold_lookalikes(text: str) -> bool:
    """Return whether `unmasked` could change any word of the text."""
    return bool(re.search(_OTHER_LETTER, text) and re.search(_LATIN, text))


def unmasked(word: str) -> str:
    """Return a Latin word with its look-alikes as Latin letters, and any other word as it is."""
    if word.isascii() or not re.search(_LATIN, word):
        return word
    if re.search(_SMALL_CAPITAL, word):
        word = word.replace(_Q, "q")
    rest = _PREFIX.sub("", word, count=1)
    plain = re.sub(_OTHER_LETTER, lambda letter: latin_for(letter[0]) or letter[0], rest)
    return word[: len(word) - len(rest)] + plain


def mixes_scripts(text: str) -> bool:
    """Return whether a look-alike stands next to a plain Latin letter."""
    letters = set(re.findall(_BESIDE_ASCII, text))
    return any(latin_for(x) for x in letters if not (_PREFIX.fullmatch(x) or unstyled(x)))


@lru_cache(maxsize=4096)
def latin_for(letter: str) -> str:
    """Return the plain letter that this one looks like, or ""."""
    if letter.lower() == _F:
        return "f"
    if unicodedata.name(letter, "").startswith("LATIN"):
        # A letter with a hook or horn, as in Vietnamese, is itself.
        return unstyled(letter) or _confusable(letter, ignore_marks=False)
    # The small Cyrillic ve looks like a B, if not like a b.
    forms = letter, letter.upper(), letter.lower()
    return next(filter(None, (_confusable(form, ignore_marks=True) for form in forms)), "")


def _confusable(letter: str, ignore_marks: bool) -> str:
    from confusable_homoglyphs.confusables import confusables_data

    for found in confusables_data.get(letter, ()):
        twin: str = found["c"]
        if ignore_marks:
            twin = "".join(part for part in twin if not unicodedata.combining(part))
        if len(twin) == 1 and (twin := unstyled(twin) or twin).isascii() and twin.isalpha():
            # Unicode files every upright stroke under the small L.
            return "i" if twin == "l" and letter.isupper() else twin.lower()
    return ""
