"""The tags that providers and other filters put in a subject, which would give the label away."""

import re

_SPAM = (
    r"(?:spam(?:-?(?:verdacht|verd[äa]chtig|warnung|low|med|high))?|junk|phish(?:ing)?|спам"
    r"|antispam|ind[ée]sirable|pourriel|no deseado|indesiderata|ongewenst|skräppost|roskaposti"
    r"|(?:疑似)?垃圾[邮郵]件|迷惑メール|스팸)"
)
# Ordinary words too, so they count only as the whole of a tag.
_WARNING = (
    r"(?:bulk|mass ?mail|gr[ae]ymail|marketing|suspicious|suspect(?:ed)?|unchecked|disarmed|virus"
    r"|infected|ext|extern(?:al|e|o)?|caution|warning|spf(?: fail(?:ed)?)?|unverified)"
)
_LIKELY = r"(?:(?:possibl[ey]|probabl[ey]|potential|suspect(?:ed)?|likely|marked as) )?"
_NOUN = (
    r"(?:[ :-]{1,3}(?:e-?mail|mail|message|sender|external|detected|suspected|alert|warning)){0,2}"
)
_SCORE = r"(?:score|level|low|medium|high|[-\d.,:=/?!%() ]){0,24}"
_NAME = r"(?:[\w.]{1,20}[ :_]{1,2})?"  # the provider's, or "possible" in any language
_TAG = re.compile(
    rf"""(?=[\[{{<【(*+#!?]|^) (?:  # which spares most letters all the rest
         (?: [\[{{<【] | (?:[*+#!?][ ]?){{2,10}} ) [*+#! ]{{0,10}}
         (?: {_NAME}(?-x:{_LIKELY}{_SPAM}) | (?-x:{_WARNING}) ) {_NOUN}{_SCORE}
         [*+#! ]{{0,20}} [\]}}>】*+#!?] :?
       | \( [* ]{{0,10}} (?-x:{_LIKELY}{_SPAM}){_SCORE} [* ]{{0,20}} \)
       | ^ (?-x:{_LIKELY}{_SPAM} ?: ) | ^\*(?-x:{_SPAM})\* | ^extern(?:al)?:[ ] )
    """,
    re.IGNORECASE | re.VERBOSE,
)
_MAX_SEARCHED = 500


def without_tags(subject: str) -> str:
    """Return the subject with spaces in place of each tag, so that no word moves."""
    start, rest = subject[:_MAX_SEARCHED], subject[_MAX_SEARCHED:]
    return _TAG.sub(lambda tag: " " * len(tag[0]), start) + rest
