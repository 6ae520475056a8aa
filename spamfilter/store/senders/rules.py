"""Allow and block rules, and the changes that actions made to them."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import NamedTuple

import sqlalchemy as sa

from spamfilter.store.bulk import among
from spamfilter.store.database import Transaction
from spamfilter.store.schema import actions
from spamfilter.store.senders.schema import rule_changes, sender_rules
from spamfilter.terms import ActionKind


class RuleChange(NamedTuple):
    """A pattern's kind of rule before and after an action. None is no rule."""

    pattern: str
    old_kind: str | None
    new_kind: str | None


def kinds(tx: Transaction, patterns: Iterable[str] | None = None) -> dict[str, str]:
    """Return the kind of each rule, or of the rules for these patterns, by pattern."""
    query = sa.select(sender_rules.c.pattern, sender_rules.c.kind).where(tx.owns(sender_rules))
    if patterns is not None:
        query = query.where(among(tx, sender_rules.c.pattern, patterns))
    return dict(tx.rows(query))


def apply(tx: Transaction, action_id: int, changes: Sequence[RuleChange]) -> None:
    """Make the changes, and record them under an action."""
    replaced = among(tx, sender_rules.c.pattern, (change.pattern for change in changes))
    tx.execute(sender_rules.delete().where(tx.owns(sender_rules), replaced))
    if new := [{"pattern": c.pattern, "kind": c.new_kind} for c in changes if c.new_kind]:
        tx.execute(sender_rules.insert().values(account_id=tx.account_id), new)
    if changes:
        record = rule_changes.insert().values(account_id=tx.account_id, action_id=action_id)
        tx.execute(record, [change._asdict() for change in changes])


def changed_since(tx: Transaction, patterns: Iterable[str], moment: datetime) -> set[str]:
    """Return those of these patterns whose rule was made, changed or removed since then."""
    query = sa.select(rule_changes.c.pattern).join(actions).where(tx.owns(rule_changes))
    is_wanted = among(tx, rule_changes.c.pattern, patterns)
    return set(tx.execute(query.where(is_wanted, actions.c.created_at >= moment)).scalars())


def standing_changes(tx: Transaction, action_id: int) -> list[RuleChange]:
    """Return an action's changes, but for those that a later action has replaced.

    A later change replaces one unless it was undone or is itself an undo.
    """
    later = rule_changes.alias()
    is_replaced = sa.exists().where(
        tx.owns(later),
        later.c.pattern == rule_changes.c.pattern,
        later.c.action_id > action_id,
        actions.c.id == later.c.action_id,
        actions.c.undone_at.is_(None),
        actions.c.kind != ActionKind.UNDO,
    )
    query = sa.select(*rule_changes.c[RuleChange._fields]).where(tx.owns(rule_changes))
    rows = tx.rows(query.where(rule_changes.c.action_id == action_id, ~is_replaced))
    return list(map(RuleChange._make, rows))


def first_changes(tx: Transaction, action_ids: Iterable[int]) -> dict[int, tuple[RuleChange, int]]:
    """Return the first change of each action that changed rules, with its number of changes."""
    action_id, pattern = rule_changes.c.action_id, rule_changes.c.pattern
    totals = sa.select(action_id, sa.func.min(pattern).label("first"), sa.func.count().label("n"))
    totals = totals.where(tx.owns(rule_changes), among(tx, action_id, action_ids))
    each = totals.group_by(action_id).subquery()
    query = sa.select(action_id, each.c.n, *rule_changes.c[RuleChange._fields])
    rows = tx.rows(query.where(action_id == each.c.action_id, pattern == each.c.first))
    return {key: (RuleChange(*change), total) for key, total, *change in rows}
