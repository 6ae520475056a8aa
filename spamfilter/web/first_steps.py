"""The way from connecting a mailbox to filtering it, which a new account's inbox shows."""

from datetime import timedelta

from flask import Blueprint, g

from spamfilter.app.learning.stats import labels_to_ask_for
from spamfilter.imap import mailboxes
from spamfilter.terms import now

blueprint = Blueprint("first_steps", __name__)

# After this long, a mailbox is read-only because its owner wants it so.
LED_FOR = timedelta(days=30)


@blueprint.app_template_global()
def first_step() -> str | None:
    """Return the step that is next: "connect", "sync", "label" or "filter". None when done."""
    records = [mailbox.record() for mailbox in mailboxes.listed(g.store, g.account)]
    if not records:
        return "connect"
    new = [r for r in records if now() - r.created_at < LED_FOR and not r.read_only_reason]
    if not new or any(record.moving for record in records):
        return None
    if not any(record.learned_at for record in new):
        return "sync"
    return "label" if labels_to_ask_for(g.account) else "filter"
