"""An account's allow and block rules. A change, its history and the call to rescore are one."""

from collections.abc import Mapping
from typing import NamedTuple

from spamfilter.app import staleness
from spamfilter.app.accounts.accounts import Account
from spamfilter.app.scoring.senders import Rule
from spamfilter.store import history
from spamfilter.store.database import Transaction
from spamfilter.store.senders import rules
from spamfilter.store.senders.rules import RuleChange
from spamfilter.terms import ActionKind


class ChangedRules(NamedTuple):
    """What a change of rules did."""

    action_id: int | None  # None if they were so already
    changed: int


def list_rules(account: Account) -> list[Rule]:
    """Return the rules, in the order of their domains."""
    with account.read() as tx:
        return in_order(rules.kinds(tx))


def in_order(kinds: Mapping[str, str]) -> list[Rule]:
    """Return the rules of these patterns, in the order of their domains."""
    return sorted(
        map(Rule._make, kinds.items()), key=lambda rule: rule.pattern.rpartition("@")[::-1]
    )


def change_rules(account: Account, kinds: Mapping[str, str | None]) -> ChangedRules:
    """Give each pattern its kind of rule, or with None remove its rule, as one action.

    Patterns are as `importers.sender_patterns` spells them. Verdicts follow at the next refresh.
    """
    with account.write() as tx:
        return change_rules_in(tx, kinds)


def undo_rule_changes(tx: Transaction, action_id: int, kind: str) -> ChangedRules:
    """Put back the rules that an action replaced, except those that were changed again since."""
    changes = rules.standing_changes(tx, action_id)
    current = rules.kinds(tx, (change.pattern for change in changes))
    unchanged = (change for change in changes if current.get(change.pattern) == change.new_kind)
    return change_rules_in(tx, {change.pattern: change.old_kind for change in unchanged}, kind)


def change_rules_in(
    tx: Transaction, kinds: Mapping[str, str | None], kind: str = ActionKind.RULE
) -> ChangedRules:
    """Change rules as `change_rules` does, in a transaction and as an action of that `kind`."""
    old = rules.kinds(tx, kinds)
    changes = [RuleChange(p, old.get(p), new) for p, new in kinds.items() if old.get(p) != new]
    if not changes:
        return ChangedRules(None, 0)
    action_id = history.begin_action(tx, kind)
    rules.apply(tx, action_id, changes)
    staleness.mark(tx)
    return ChangedRules(action_id, len(changes))
