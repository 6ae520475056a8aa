"""Writing a digest, as text and as HTML."""

import re
from collections.abc import Callable, Sequence
from email import policy
from email.message import EmailMessage
from email.utils import formatdate, make_msgid
from enum import StrEnum
from typing import NamedTuple

from jinja2 import Environment, PackageLoader, select_autoescape

from spamfilter.app.digest.links import LIFETIME, LinkAction
from spamfilter.app.scoring.verdicts import probability_of
from spamfilter.formatting import percentage, strip_bidi
from spamfilter.importers.sender_patterns import address_in
from spamfilter.store.deliveries.digests import DigestEntry
from spamfilter.terms import Verdict

MAX_LISTED = 50  # in each section
MAX_TEXT_LENGTH = 100
LINK_NAMES = {
    LinkAction.RESCUE: "Rescue",
    LinkAction.SPAM: "It is spam",
    LinkAction.ALLOW: "Allow the sender",
}

# What makes a mail program turn text into a link: a scheme's end, or a dot within a name.
_LINK_MAKER = re.compile(r"(?<=:)(?=//)|(?<=\w)(?=\.[^\W\d]{2})")


class Heading(StrEnum):
    """The sections of a digest, in order."""

    JUNKED = "Junked"
    MARKED = "Marked as spam"
    SUSPECTED = "Suspected"
    UNSURE = "Unsure"


_NOTES = {
    Heading.JUNKED: "This mail was last seen in your Junk folder.",
    Heading.MARKED: "The filter told your mail server that this is spam, so it may be in Junk.",
    Heading.SUSPECTED: "This mail looks like spam, but was not seen in Junk.",
    Heading.UNSURE: "The filter could not decide on this mail.",
}


class _Line(NamedTuple):
    sender: str
    subject: str
    chance: str
    links: list[tuple[str, str]]  # each one's name and address


class _Section(NamedTuple):
    title: str
    note: str
    total: int
    lines: list[_Line]


def heading_of(entry: DigestEntry) -> Heading | None:
    """Return the section for a message, if any. Where a sync last saw it outranks its delivery."""
    if "junk" in entry.sides or (entry.found_in_junk and not entry.sides):
        return Heading.JUNKED
    if entry.marked_as_spam and not entry.sides:
        return Heading.MARKED
    if entry.verdict == Verdict.SPAM:
        return Heading.SUSPECTED
    return Heading.UNSURE if entry.verdict == Verdict.UNSURE or "unsure" in entry.sides else None


def write_letter(
    entries: Sequence[DigestEntry],
    sender: str,
    recipient: str,
    site_url: str,
    url_of: Callable[[LinkAction, str], str],
) -> bytes:
    """Return the digest, in 7 bits, so that no server re-encodes it and breaks its signature."""
    likeliest_good_first = sorted(entries, key=lambda entry: entry.score)
    sections = []
    for heading in Heading:
        if listed := [entry for entry in likeliest_good_first if heading_of(entry) == heading]:
            lines = [_line(entry, url_of) for entry in listed[:MAX_LISTED]]
            sections.append(_Section(heading, _NOTES[heading], len(listed), lines))
    summary = ", ".join(f"{section.total:,} {section.title.lower()}" for section in sections)
    templates = Environment(
        loader=PackageLoader("spamfilter.templates", "digest"),
        autoescape=select_autoescape(),
        trim_blocks=True,
        lstrip_blocks=True,
    )
    values = {"sections": sections, "site_url": site_url, "days": LIFETIME.days}
    text, html = (templates.get_template(f"letter.{kind}") for kind in ("txt", "html"))
    mail = EmailMessage(policy.SMTP)
    mail["From"], mail["To"] = f"spamfilter <{sender}>", recipient
    mail["Subject"] = f"Your spam digest: {summary}"
    mail["Date"] = formatdate(localtime=True)
    mail["Message-ID"] = make_msgid(domain=sender.rpartition("@")[2])
    mail["Auto-Submitted"] = "auto-generated"
    mail.set_content(text.render(values), cte="quoted-printable")
    mail.add_alternative(html.render(values), subtype="html", cte="quoted-printable")
    return bytes(mail)


def _line(entry: DigestEntry, url_of: Callable[[LinkAction, str], str]) -> _Line:
    chance = percentage(probability_of(entry.score))
    if entry.message_id is None:
        actions = [LinkAction.ALLOW] if address_in(entry.sender) else []
        chance += " when it came"
    elif heading_of(entry) in (Heading.JUNKED, Heading.MARKED):
        actions = [LinkAction.RESCUE]
    else:
        actions = [LinkAction.RESCUE, LinkAction.SPAM]
    return _Line(
        _plain(entry.sender) or "No sender",
        _LINK_MAKER.sub("\u200b", _plain(entry.subject)) or "No subject",
        chance,
        [(LINK_NAMES[action], url_of(action, entry.identity)) for action in actions],
    )


def _plain(text: str) -> str:
    return " ".join(strip_bidi(text).split())[:MAX_TEXT_LENGTH]
