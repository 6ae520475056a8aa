"""What a person would miss if a later release lost it."""

import json
import zlib

from spamfilter.app.inbox import lists
from spamfilter.app.scoring.explanation import explain

PASSWORD = "a sample password"
PROBE = "Claim your prize before the meeting"


def contents(store):
    return {account.name: _of(account) for account in store.accounts()}


def _of(account):
    rows = lists.rows(account, lists.everything_in(account, "all"))
    return {
        "ham_cutoff": account.settings().ham_cutoff,
        "mail": [
            [zlib.crc32(lists.raw(account, row.id)), row.label, row.label_source] for row in rows
        ],
        "history": [[entry.action.kind, entry.action.changed] for entry in lists.history(account)],
        "found": lists.everything_in(account, "all", "invoice"),
        "counts": sorted(
            [token.token, token.spam_messages, token.ham_messages]
            for token in explain(account, f"\n{PROBE}".encode()).tokens
            if token.field == "body"
        ),
    }


def kept_contents(kept):
    """Without the verdicts that some formats list, as those follow the engine of the day."""
    accounts = json.loads((kept / "contents.json").read_text())
    for account in accounts.values():
        account["mail"] = [row[:3] for row in account["mail"]]
    return accounts
