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
_MEASURE = (
    r"(?:scores?|level|hits|req(?:uired)?|threshold|points?|pts|punkte?|probability|rating|scl|sa)"
)
_SCORE = rf"(?:{_MEASURE}|low|medium|high|of|[-+#\d.,;:=/?!%() ]){{0,40}}"
_NUMBER = r"[-+]?\d{1,3}(?:[.,]\d{1,3})?%?(?:[ ]?/[ ]?\d{1,3}(?:[.,]\d{1,3})?)?"
_DECIMAL = r"[-+]?\d{1,2}\.\d{1,3}(?: ?/ ?\d{1,2}\.\d{1,3})?"
_NAMED_NUMBER = rf"(?: ?[:=] ?{_NUMBER}| {_DECIMAL})"  # what follows "score", unlike in "level 2"
# A score may follow a spam tag: in brackets of its own, after its name, or with one decimal.
_SCORE_AFTER = (
    rf"[* ]{{0,10}}(?:[\[({{][ ]?(?:{_MEASURE}[ :=]{{0,3}})?{_NUMBER}(?:[ ]?{_MEASURE})?[ ]?[\])}}]"
    rf"|(?:{_MEASURE}{_NAMED_NUMBER}|[-+]?\d{{1,2}}\.\d(?:/\d{{1,2}}\.\d)?)(?![\w%.]))"
)
_NAME = r"(?:[\w.]{1,20}[ :_]{1,2})?"  # the provider's, or "possible" in any language
_TAG = re.compile(
    rf"""(?=[\[{{<【(*+#!?]|^) (?: (?:  # which spares most letters all the rest
         (?: [\[{{<【] | (?:[*+#!?][ ]?){{2,10}} ) [*+#! ]{{0,10}}
         (?: {_NAME}(?-x:{_LIKELY}{_SPAM}) | (?P<warning>(?-x:{_WARNING})) ) {_NOUN}{_SCORE}
         [*+#! ]{{0,20}} [\]}}>】*+#!?] :?
       | \( [* ]{{0,10}} (?-x:{_LIKELY}{_SPAM}){_SCORE} [* ]{{0,20}} \)
       | ^ (?-x:{_LIKELY}{_SPAM}(?: ?(?:score ?)?[(\[]?{_NUMBER}[)\]]?)? ?: )
       | ^\*(?-x:{_SPAM}{_SCORE})\* ) (?(warning)|(?-x:{_SCORE_AFTER})?)
       | ^extern(?:al)?:[ ]
       | ^ \[ (?-x:(?:score|sa|hits|scl){_NAMED_NUMBER}) \] | \[PMX:[#]{{1,10}}\] )
    """,
    re.IGNORECASE | re.VERBOSE,
)
_MAX_SEARCHED = 500


def without_tags(subject: str) -> str:
    """Return the subject with spaces in place of each tag, so that no word moves."""
    start, rest = subject[:_MAX_SEARCHED], subject[_MAX_SEARCHED:]
    return _TAG.sub(lambda tag: " " * len(tag[0]), start) + rest
