"""When an account's stored verdicts are stale. No other module sets, reads or clears the marks.

A change sets a mark in its own transaction, and so stays quick. While any mark stands, whatever
shows or acts on a verdict works it out afresh; upkeep/reclassify.py does that, and the marked work.

| Mark       | Set by                                   | Calls for                              |
|------------|------------------------------------------|----------------------------------------|
| everything | rules, settings, bulk labels, a retrain  | reclassifying all the mail             |
| near       | single labels                            | rescoring the mail likeliest to change |
| lagging    | that rescoring, which leaves other mail  | nothing until the night                |
"""

import json
from collections.abc import Collection
from dataclasses import replace
from datetime import datetime
from typing import NamedTuple

from spamfilter.store import accounts, pending
from spamfilter.store.database import Database, Transaction
from spamfilter.store.pending import Work
from spamfilter.terms import DEFAULT_SITE


class Marks(NamedTuple):
    """When each mark was last set, if it stands."""

    everything: datetime | None
    near: datetime | None
    lagging: datetime | None  # the labels until then have been followed


_KINDS = _EVERYTHING, _NEAR, _LAGGING = "reclassify", "reclassify_near", "catch_up"  # as stored


def start(tx: Transaction) -> None:
    """Note that a new account, which has no mail, is up to date."""
    accounts.change(tx, scored_under=_site_settings(tx))


def mark(tx: Transaction) -> None:
    """Note that any verdict may have changed."""
    pending.mark(tx, _EVERYTHING)


def mark_near(tx: Transaction) -> None:
    """Note that every score may have moved a little, as after a single label."""
    pending.mark(tx, _NEAR)


def mark_site(tx: Transaction, reclassified_next: Collection[int] = ()) -> None:
    """Mark every account. No server takes up those that the caller is about to reclassify."""
    for account_id in accounts.held_ids(tx):
        kind = _LAGGING if account_id in reclassified_next else _EVERYTHING
        pending.mark(replace(tx, account_id=account_id), kind)


def marks(tx: Transaction) -> Marks:
    """Return the marks that stand."""
    return Marks._make(map(pending.marks(tx).get, _KINDS))


def is_stale(tx: Transaction) -> bool:
    """Return whether any stored verdict or score may differ from what `classify` gives."""
    return any(marks(tx)) or is_reconfigured(tx)


def is_reconfigured(tx: Transaction) -> bool:
    """Return whether the stored verdicts follow other site settings than this process has.

    Those come from config.toml and the environment, so no transaction marks their change.
    """
    return accounts.scored_under(tx) != _site_settings(tx)


def note_site_settings(tx: Transaction) -> None:
    """Turn a change of the site's settings into a mark. Whatever stores a verdict calls it."""
    if is_reconfigured(tx):
        accounts.change(tx, scored_under=_site_settings(tx))
        mark(tx)


def note_reclassified(tx: Transaction, seen: Marks) -> None:
    """Clear the marks that stood before all the mail was scored, unless they were set again."""
    for kind, marked_at in zip(_KINDS, seen, strict=True):
        if marked_at:
            pending.clear(tx, kind, marked_at)


def note_near_rescored(tx: Transaction, marked_at: datetime) -> None:
    """Note that the labels until that mark were followed, and that the other scores lag."""
    pending.clear(tx, _NEAR, marked_at)
    pending.mark(tx, _LAGGING, marked_at)


def accounts_with_work(database: Database) -> dict[int, datetime]:
    """Return the newest mark that calls for a refresh, by the id of each account that has one."""
    with database.transaction() as connection:
        return pending.by_account(connection, _EVERYTHING, _NEAR, Work.DELETE_TOKENS)


def _site_settings(tx: Transaction) -> str:
    return "" if tx.site == DEFAULT_SITE else json.dumps(tx.site)
