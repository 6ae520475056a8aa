"""The JSON API. openapi.json describes it, and a test holds the two together."""

import json
from dataclasses import asdict
from importlib.resources import files
from typing import Any

from flask import Blueprint, g, request

from spamfilter.app.inbox import lists
from spamfilter.app.learning.labels import label_messages
from spamfilter.app.learning.stats import account_stats
from spamfilter.app.messages.add import add_message
from spamfilter.app.scoring import classifier, explanation
from spamfilter.app.scoring.servers import trusted_servers
from spamfilter.app.scoring.verdicts import probability_of
from spamfilter.app.senders.rules import change_rules, list_rules
from spamfilter.app.senders.sent import count_correspondents
from spamfilter.errors import NotFoundError, SpamFilterError
from spamfilter.importers.sender_patterns import parse_pattern
from spamfilter.mail import MAX_MESSAGE_BYTES
from spamfilter.store.lists import MessageRow
from spamfilter.terms import RuleKind
from spamfilter.web.auth.sign_in import public
from spamfilter.web.security import accepts, read_only
from spamfilter.web.views import jobs

blueprint = Blueprint("api", __name__, url_prefix="/api/v1")

Json = dict[str, Any]

SOURCE = "request"
MAX_PAGE_DIGITS = 7


@blueprint.post("/classify")
@read_only
@accepts(MAX_MESSAGE_BYTES)
def classify() -> Json:
    """Score the message in the body."""
    result = classifier.classify(g.account, _raw_message(), request.args.get("engine"))
    return {"source": SOURCE} | result.as_json()


@blueprint.post("/explain")
@read_only
@accepts(MAX_MESSAGE_BYTES)
def explain() -> Json:
    """Score the message in the body, with its evidence."""
    why = explanation.explain(g.account, _raw_message(), request.args.get("engine"))
    return {"source": SOURCE} | why.as_json()


@blueprint.get("/messages")
def messages() -> Json:
    """List a page of stored mail."""
    name, start = request.args.get("list", "all"), (_page_number() - 1) * lists.PAGE_SIZE
    if name not in lists.LISTS:
        raise SpamFilterError(f"There is no list {name!r}. Use one of: {', '.join(lists.LISTS)}.")
    page = lists.page(g.account, name, request.args.get("q", ""), start)
    rows = page.rows if page.start == start else []  # past the end, the inbox shows the last page
    if page.why_cut_short and not rows:
        raise SpamFilterError(page.why_cut_short)
    more = start + len(rows) < page.total or page.why_cut_short
    return {
        "messages": [_described(row) for row in rows],
        "next_page": _page_number() + 1 if more else None,
        "counts": page.counts,
    }


@blueprint.post("/messages")
@accepts(MAX_MESSAGE_BYTES)
def add() -> tuple[Json, int]:
    """Store the message in the body, and learn it if a label is given."""
    done = add_message(g.account, _raw_message(), request.args.get("label"), origin="api")
    jobs.of().follow_up(g.account)
    return message(done.ids[0]), 201 if done.stored else 200


@blueprint.get("/messages/<int:message_id>")
def message(message_id: int) -> Json:
    """Describe a stored message."""
    return _described(lists.row(g.account, message_id))


@blueprint.put("/messages/<int:message_id>/label")
def label(message_id: int) -> Json:
    """Label a stored message."""
    match _json_body():
        case {"label": str(name)}:
            return _relabel(message_id, name)
    raise SpamFilterError('Send the JSON {"label": "spam"} or {"label": "ham"}.')


@blueprint.delete("/messages/<int:message_id>/label")
def unlabel(message_id: int) -> Json:
    """Remove a stored message's label."""
    return _relabel(message_id, None)


@blueprint.get("/senders")
def senders() -> Json:
    """List the rules, and say whom the filter trusts."""
    return {
        "rules": [rule._asdict() for rule in list_rules(g.account)],
        "correspondents": count_correspondents(g.account),
        "trusted_servers": trusted_servers(g.account).names,
    }


@blueprint.put("/senders/<path:pattern>")
def set_rule(pattern: str) -> Json:
    """Allow or block an address or @domain."""
    match _json_body():
        case {"kind": str(name)}:
            return _change_rule(parse_pattern(pattern), RuleKind.parse(name))
    raise SpamFilterError('Send the JSON {"kind": "allow"} or {"kind": "block"}.')


@blueprint.delete("/senders/<path:pattern>")
def remove_rule(pattern: str) -> Json:
    """Remove a rule."""
    return _change_rule(parse_pattern(pattern), None)


blueprint.add_url_rule("/retrain", view_func=jobs.retrain, methods=["POST"])
blueprint.add_url_rule("/jobs", view_func=jobs.status)


@blueprint.get("/stats")
def stats() -> Json:
    """Give the account's totals."""
    return asdict(account_stats(g.account))


@blueprint.get("/openapi.json")
@public
def openapi() -> Json:
    """Give the OpenAPI document."""
    document: Json = json.loads(files("spamfilter.web").joinpath("openapi.json").read_bytes())
    return document | {"servers": [{"url": f"{request.script_root}{blueprint.url_prefix}"}]}


def _raw_message() -> bytes:
    """Return the body, whatever its Content-Type: curl calls every body a form unless told."""
    raw = request.get_data()
    if not raw.strip():
        raise SpamFilterError(
            "The request has no body. Send the raw message, as with `curl --data-binary @FILE`."
        )
    return raw


def _json_body() -> object:
    try:
        return json.loads(request.get_data())
    except (ValueError, RecursionError):
        return None


def _page_number() -> int:
    text = request.args.get("page", "1")
    if not (text.isdecimal() and len(text) <= MAX_PAGE_DIGITS and int(text)):
        raise SpamFilterError(f"A page is a whole number from 1 to {10**MAX_PAGE_DIGITS - 1:,}.")
    return int(text)


def _relabel(message_id: int, name: str | None) -> Json:
    label_messages(g.account, [message_id], name)
    jobs.of().follow_up(g.account)
    return message(message_id)


def _change_rule(pattern: str, kind: RuleKind | None) -> Json:
    if not change_rules(g.account, {pattern: kind}).changed and kind is None:
        raise NotFoundError("There is no such rule. GET /senders lists them.")
    jobs.of().follow_up(g.account)
    return {"pattern": pattern, "kind": kind}


def _described(row: MessageRow) -> Json:
    return {
        "id": row.id,
        "date": row.date.isoformat(timespec="seconds"),
        "sender": row.sender,
        "subject": row.subject,
        "snippet": row.snippet,
        "label": row.label,
        "label_source": row.label_source,
        "verdict": row.verdict,
        "probability": probability_of(row.score),
        "score": row.score,
    }
