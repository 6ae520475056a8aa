"""The lists, with one message open beside them, and what can be done to mail there.

Every change is a form that ends in a redirect. inbox.js sends the same forms, and swaps in the
page that they lead to.
"""

from typing import Any

from flask import Blueprint, g, redirect, render_template, request, session, url_for
from flask.typing import ResponseReturnValue

from spamfilter.app.inbox import lists, rules
from spamfilter.app.learning.labels import Action, label_messages, undo_action
from spamfilter.app.messages.delete import count_stored, delete_messages
from spamfilter.errors import SpamFilterError
from spamfilter.formatting import counted
from spamfilter.imap.move_back import after_good_label, after_undo, synced_mailboxes
from spamfilter.mail import parse
from spamfilter.store.lists import MessageRow
from spamfilter.terms import ActionKind, Label, RuleKind, Verdict
from spamfilter.web.auth.sign_in import LOCAL_PATH
from spamfilter.web.filters import good
from spamfilter.web.places import Place, number, numbers
from spamfilter.web.sanitize import hosts_of
from spamfilter.web.views import jobs
from spamfilter.web.why import Why

blueprint = Blueprint("inbox", __name__)

TOKENS_PER_PAGE = 100


@blueprint.get("/")
def index() -> str:
    """Show a list."""
    return _inbox(None)


@blueprint.get("/messages/<int:message_id>")
def message(message_id: int) -> str:
    """Show a list with this message open, or the message alone."""
    row = lists.row(g.account, message_id)
    if request.headers.get("X-Part") == "reader":
        return render_template("inbox/reader.html", place=Place.of_request(), **_reader(row))
    return _inbox(row)


@blueprint.post("/label")
def label() -> ResponseReturnValue:
    """Label the chosen messages.

    The form has `message_id` (one or more) and `label`: spam, ham or none.
    `scope` widens it to all from the same "sender". `next` is a path to go on to.
    With `rescue`, a good message is also moved out of Junk.
    """
    place, name = Place.of_request(), request.form.get("label", "")
    new_label = None if name == "none" else Label.parse(name)
    ids, kept = _chosen(place), set()
    alone = lists.row(g.account, ids[0]).id if len(ids) == 1 else None
    if alone and new_label and request.values.get("scope") == "sender":
        ids = lists.from_same_sender(g.account, alone)
    if new_label and (request.values.get("scope") == "sender" or number("everything")):
        # The person has not seen each of these, and anybody can forge a friend's address.
        kept = lists.labelled_otherwise(g.account, ids, new_label) - {alone}
        ids = [key for key in ids if key not in kept]
    action = label_messages(g.account, ids, new_label, review=place.list == "review")
    jobs.of().follow_up(g.account)
    undoing = place._asdict() | {"action_id": action.id, "message_id": alone} if action.id else None
    url = place.url(past=alone if new_label else None, open=number("open"))
    outcome = _labelled(action, new_label, len(kept))
    if new_label == Label.HAM:
        outcome += " " + after_good_label(g.store, g.account, ids, rescue=bool(number("rescue")))
    return _onward(url, outcome.rstrip(), undoing)


@blueprint.post("/rule")
def rule() -> ResponseReturnValue:
    """Allow or block the open message's sender, or with the `scope` "domain" its whole domain.

    The form has `message_id` and `rule`.
    """
    place, kind = Place.of_request(), RuleKind.parse(request.form.get("rule", ""))
    message_id, whole_domain = number("message_id") or 0, request.values.get("scope") == "domain"
    made = rules.rule_for_sender(g.account, message_id, kind, whole_domain=whole_domain)
    jobs.of().follow_up(g.account)
    undoing = place._asdict() | {"action_id": made.action_id, "message_id": message_id}
    outcome = f"{kind.capitalize()}ed {made.pattern}{'.' if made.action_id else ' already.'}"
    if other := made.overruled_by:
        outcome += f" Your rule for {other.pattern} still {other.kind}s this sender."
    return _onward(place.url(message_id), outcome, undoing if made.action_id else None)


@blueprint.post("/undo")
def undo() -> ResponseReturnValue:
    """Undo an action."""
    place = Place.of_request()
    action = undo_action(g.account, number("action_id") or 0)
    jobs.of().follow_up(g.account)
    outcome = f"{_undone(action)} {after_undo(g.store, g.account, action.id or 0)}"
    return _onward(place.url(number("message_id")), outcome.rstrip())


@blueprint.get("/delete")
def ask_to_delete() -> str:
    """Ask whether to delete the chosen messages. It has an address, so that Back can return."""
    place, spared = Place.of_request(), 0
    if number("everything"):
        ids = lists.everything_in(g.account, place.list, place.q)
    else:
        ids, spared = _still_listed(place, numbers("message_id"))
    return render_template(
        "inbox/delete.html",
        place=place,
        rows=lists.rows(g.account, ids[: lists.PAGE_SIZE]),
        ids=ids,
        labelled=count_stored(g.account, ids, labelled=True),
        spared=_spared(spared),
    )


@blueprint.post("/delete")
def delete() -> ResponseReturnValue:
    """Delete the chosen messages. That cannot be undone, so it asks first."""
    place, seen, spared = Place.of_request(), number("everything"), 0
    if not request.form.get("confirmed"):
        chosen: dict[str, Any] = {"everything": seen} if seen else {"message_id": _chosen(place)}
        chosen["scope"] = request.values.get("scope")
        return redirect(url_for(".ask_to_delete", **place._asdict(), **chosen), 303)
    ids = _chosen(place)
    if not seen:
        ids, spared = _still_listed(place, ids)
    deleted = delete_messages(g.account, ids)
    jobs.of().refresh(g.account, pause=0)
    outcome = f"Deleted {counted(deleted, 'message')}." if deleted or spared else "Deleted already."
    return _onward(place.url(), f"{outcome} {_spared(spared)}".rstrip())


def _inbox(opened: MessageRow | None) -> str:
    """Render the inbox. With no message named, the one at the cursor is open, if there is room."""
    place = Place.of_request()
    page = lists.page(g.account, *place, past=number("past") or 0)
    at_cursor = page.rows[page.cursor - page.start] if page.rows else None
    row = opened or at_cursor
    at = page.start + page.rows.index(row) if row and row in page.rows else page.cursor
    return render_template(
        "inbox/index.html",
        page=page,
        page_size=lists.PAGE_SIZE,
        place=place._replace(at=at),
        is_reading=bool(opened or (row and number("open"))),
        # After an action, the page follows the job anyway, and a notice would shift the list.
        is_rescoring=jobs.of().status(g.account).state != "idle" and "told" not in session,
        told=session.pop("told", None),
        **(_reader(row) if row else {}),
    )


def _reader(row: MessageRow) -> dict[str, Any]:
    raw = lists.raw(g.account, row.id)
    mail, first = parse(raw), number("first") or 0
    why = Why(g.account, raw, request.args.get("engine"))
    return {
        "row": row,
        "mail": mail,
        "hosts": hosts_of(mail.links),
        "why": why,
        "why_no_domain_rule": rules.why_no_domain_rule(why.sender),
        "left_out": row.label and lists.is_left_out(g.account, row.id),
        "same_sender": lists.count_from_sender(g.account, row),
        "has_mailbox": bool(synced_mailboxes(g.store, g.account)),
        "view": request.args.get("view"),
        "token_places": range(first, first + TOKENS_PER_PAGE),
    }


def _chosen(place: Place) -> list[int]:
    """Return the ticked ids, or a whole list's: `everything` is the length that the person saw."""
    if seen := number("everything"):
        ids = lists.everything_in(g.account, place.list, place.q)
        if len(ids) != seen:
            raise SpamFilterError("The list has changed since. Reload it, and choose again.")
        return ids
    ids = numbers("message_id")
    if not ids:
        raise SpamFilterError("No message is selected. Tick one or more first.")
    return ids


def _still_listed(place: Place, ids: list[int]) -> tuple[list[int], int]:
    """Return the ticked mail to delete, and how many messages have left its list of verdicts.

    With the `scope` "open", the message was chosen for itself, whichever list stood beside it.
    """
    rows = lists.rows(g.account, ids)
    by_verdict = place.list in list(Verdict) and request.values.get("scope") != "open"
    listed = [row.id for row in rows if not by_verdict or (row.label or row.verdict) == place.list]
    return listed, len(rows) - len(listed)


def _spared(count: int) -> str:
    return f"Kept {counted(count, 'message')} that left this list meanwhile." if count else ""


def _labelled(action: Action, name: str | None, kept: int) -> str:
    """Return what a label did, in the numbers that History shows for it."""
    messages = counted(action.changed, "message")
    if name is None:
        return f"Took the label off {messages}." if action.changed else "No label to take off."
    name = good(name)
    sentences = {
        f"Labelled {messages} as {name}.": action.changed,
        f"Confirmed {counted(action.same, 'message')} as {name}.": action.same,
        f"Kept your own label on {kept:,}.": kept,
    }
    return _those_that_apply(sentences) or f"Labelled as {name} already."


def _undone(action: Action) -> str:
    """Return what an undo did, in the numbers that History shows for it."""
    verb = "Took back" if action.kind == ActionKind.UNDO else "Restored"
    sentences = {
        f"Undone for {counted(action.changed, 'message')}.": action.changed,
        f"{verb} the confirmation of {counted(action.same, 'label')}.": action.same,
        f"Undone for {counted(action.rules, 'rule')}.": action.rules,
    }
    return _those_that_apply(sentences) or "Nothing changed: later actions have replaced that one."


def _those_that_apply(counts: dict[str, int]) -> str:
    return " ".join(sentence for sentence, count in counts.items() if count)


def _onward(url: str, outcome: str, undoing: dict[str, Any] | None = None) -> ResponseReturnValue:
    """Redirect to a page that tells the outcome, with a form of the fields that undo it."""
    session["told"] = {"text": outcome, "undo": undoing}
    elsewhere = request.form.get("next", "")
    return redirect(elsewhere if LOCAL_PATH.fullmatch(elsewhere) else url, 303)
