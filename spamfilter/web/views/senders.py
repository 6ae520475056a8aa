"""The Senders page: the rules, and whom the filter trusts."""

from flask import Blueprint, g, redirect, render_template, request, session, url_for
from flask.typing import ResponseReturnValue

from spamfilter.app.scoring.servers import trusted_servers
from spamfilter.app.senders.rules import change_rules, list_rules
from spamfilter.app.senders.sent import count_correspondents
from spamfilter.errors import SpamFilterError, worded
from spamfilter.formatting import counted
from spamfilter.importers.sender_lists import MAX_LIST_BYTES, UnreadLine, read_sender_list
from spamfilter.importers.sender_patterns import parse_pattern
from spamfilter.terms import RuleKind
from spamfilter.web.places import number
from spamfilter.web.security import accepts
from spamfilter.web.views import jobs

blueprint = Blueprint("senders", __name__, url_prefix="/senders")

RULES_PER_PAGE = 100
MAX_UNREAD_SHOWN = 200


@blueprint.get("")
def page() -> str:
    """Show the Senders page."""
    return _page()


@blueprint.post("")
@accepts(MAX_LIST_BYTES)
def add() -> ResponseReturnValue:
    """Add the rules in pasted text and in a file. Lines that were not understood are listed."""
    kinds: dict[str, RuleKind] = {}
    unread: list[UnreadLine] = []
    try:
        kind = RuleKind.parse(request.form.get("kind", ""))
        files = [file.read() for file in request.files.getlist("file")]
        for given in filter(None, [request.form.get("text", ""), *files]):
            found = read_sender_list(given, kind)
            kinds |= found.kinds
            unread += found.unread
    except SpamFilterError as error:
        return _page(error=worded(error.wording, {})), 400
    if not kinds:
        return _page(error="No rule could be read. Give addresses or @domains.", unread=unread), 400
    action_id, changed = change_rules(g.account, kinds)
    outcome = f"Saved {counted(changed, 'rule')}." if changed else "Nothing changed."
    if same := len(kinds) - changed:
        outcome += f" You had {counted(same, 'rule')} already."
    _tell(outcome, action_id)
    return _page(unread=unread) if unread else redirect(url_for(".page"), 303)


@blueprint.post("/remove")
def remove() -> ResponseReturnValue:
    """Remove a rule."""
    pattern = parse_pattern(request.form.get("pattern", ""))
    action_id, changed = change_rules(g.account, {pattern: None})
    _tell(f"{'Removed the' if changed else 'There was no'} rule for {pattern}.", action_id)
    return redirect(url_for(".page", q=request.form.get("q") or None), 303)


def _tell(outcome: str, action_id: int | None) -> None:
    jobs.of().refresh(g.account)
    undoing = {"action_id": action_id, "next": url_for(".page")} if action_id else None
    session["told"] = {"text": outcome, "undo": undoing}


def _page(error: str | None = None, unread: list[UnreadLine] | None = None) -> str:
    query, start = request.args.get("q", "").strip().lower(), number("start") or 0
    rules = list_rules(g.account)
    found = [rule for rule in rules if query in rule.pattern]
    end = start + RULES_PER_PAGE
    return render_template(
        "senders.html",
        rules=found[start:end],
        total=len(rules),
        query=query,
        next_start=end if end < len(found) else None,
        correspondents=count_correspondents(g.account),
        servers=trusted_servers(g.account),
        error=error,
        unread=(unread or [])[:MAX_UNREAD_SHOWN],
        unread_total=len(unread or []),
        told=session.pop("told", None),
    )
