"""Template filters that put mail into words. A sender's text must not pose as other text."""

import re
from datetime import datetime

from flask import Blueprint

from spamfilter.app.scoring.verdicts import probability_of
from spamfilter.formatting import counted, percentage, strip_bidi
from spamfilter.terms import now

blueprint = Blueprint("display", __name__)
blueprint.add_app_template_filter(counted)
blueprint.add_app_template_filter(strip_bidi)

_ANGLE_ADDRESS = re.compile(r"<[^<>]*>\s*$")
_NAME_IN_COMMENT = re.compile(r"\S+@\S+ \((.+)\)")


@blueprint.app_template_filter()
def sender_name(sender: str) -> str:
    """Return the name in a From header, else the address."""
    sender = strip_bidi(sender[:300]).strip()
    if old_style := _NAME_IN_COMMENT.fullmatch(sender):
        return old_style[1]
    return _ANGLE_ADDRESS.sub("", sender).strip("\"' ") or sender.strip("\"'<> ") or "No sender"


@blueprint.app_template_filter()
def good(text: str) -> str:
    """Return a label, a verdict or a note of the filter's own with the pages' word for ham."""
    return re.sub(r"\bham\b", "good", str(text))


@blueprint.app_template_filter()
def chance_of_spam(score: float) -> str:
    """Return a score's probability of spam as a percentage."""
    return percentage(probability_of(score))


@blueprint.app_template_filter()
def with_sign(number: float) -> str:
    """Return a number with its plus or minus sign, and one more decimal if it is small."""
    digits = f"{abs(number):,.3f}" if abs(number) < 0.1 else f"{abs(number):,.2f}"
    return ("+" if number > 0 else "−" if number < 0 else "") + digits


@blueprint.app_template_filter()
def with_commas(number: int) -> str:
    """Return a number with commas between its thousands."""
    return f"{number:,}"


@blueprint.app_template_filter()
def short_date(moment: datetime) -> str:
    """Return the day and month, and the year unless it is this one."""
    this_year = moment.year == now().year
    return f"{moment.day} {moment:%b}" + ("" if this_year else f" {moment.year}")


@blueprint.app_template_filter()
def long_date(moment: datetime) -> str:
    """Return the date and the time."""
    return f"{moment.day} {moment:%b %Y, %H:%M} UTC"
