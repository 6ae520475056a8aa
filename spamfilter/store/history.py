"""Actions, and the label changes that each one made."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import NamedTuple

import sqlalchemy as sa

from spamfilter.store.bulk import among, execute_many
from spamfilter.store.database import ACCOUNT, Transaction
from spamfilter.store.schema import actions, label_changes, messages, was_shown
from spamfilter.store.senders.schema import rule_changes
from spamfilter.terms import NOTICES, ActionKind, Label, LabelSource, now

# A label was made in bulk if its action was: the last one that is neither undone nor an undo.
label_in_bulk = sa.func.coalesce(
    sa.select(actions.c.in_bulk)
    .join_from(label_changes, actions)
    .where(label_changes.c.message_id == messages.c.id)
    .where(actions.c.undone_at.is_(None), actions.c.kind != ActionKind.UNDO)
    .order_by(label_changes.c.id.desc())
    .limit(1)
    .scalar_subquery(),
    sa.false(),
)
_ITS_LABELS = sa.select(label_changes.c.new_label).where(label_changes.c.action_id == actions.c.id)
LATEST_LABELS = (
    sa.select(actions.c.created_at, _ITS_LABELS.limit(1).label("label"))
    .where(actions.c.account_id == ACCOUNT)
    .order_by(actions.c.id.desc())
    .limit(sa.bindparam("limit", type_=sa.Integer))
)
ADD_ACTION = actions.insert().values(account_id=ACCOUNT).returning(actions.c.id)


class LabelChange(NamedTuple):
    """One message's label before and after an action, and what the filter had said of it."""

    message_id: int
    old_label: str | None
    old_source: str | None
    new_label: str | None
    new_source: str | None
    verdict_before: str | None
    score_before: float | None


class PastChange(NamedTuple):
    """A change in a message's history, with what became of its action."""

    action_id: int
    old_label: str | None
    old_source: str | None
    new_label: str | None
    new_source: str | None
    kind: str
    undone_at: datetime | None
    in_bulk: bool


class ActionRecord(NamedTuple):
    """What kind of action it was, and when."""

    kind: str
    created_at: datetime
    in_bulk: bool


class ActionSummary(NamedTuple):
    """An action as the history page lists it, with the numbers of labels that it changed."""

    id: int
    kind: str
    created_at: datetime
    undone_at: datetime | None
    spam: int
    ham: int
    forgotten: int
    same: int  # labels that it recorded as they were: it confirmed them, or undid that
    first_message_id: int | None

    @property
    def changed(self) -> int:
        """The number of labels that it gave, changed or removed."""
        return self.spam + self.ham + self.forgotten


class FirstLabel(NamedTuple):
    """What the filter had said of a message when it was first labelled."""

    labelled_at: datetime
    verdict: str
    label: str  # This is today's label, so that a corrected slip does not count against the filter.


def begin_action(tx: Transaction, kind: str, action_id: int | None = None) -> int:
    """Record a new action and return its id. Given the id of one under way, keep it on record.

    A delete removes every action that has no changes, even one that is about to make more. An
    action that was undone meanwhile goes on as a new one, so that the rest can be undone too.
    """
    row: dict[str, object] = {"kind": kind, "created_at": now()}
    if action_id:
        found = tx.execute(sa.select(actions.c.undone_at).where(actions.c.id == action_id)).first()
        if found is None:
            row["id"] = action_id
        elif found.undone_at is None:
            return action_id
    return int(tx.run(ADD_ACTION, **row)[0].id)


def record(tx: Transaction, action_id: int, changes: Sequence[LabelChange]) -> None:
    """Add changes to an action."""
    names = "account_id", "action_id", *LabelChange._fields
    sql = f"INSERT INTO label_changes ({', '.join(names)}) VALUES ({', '.join('?' * len(names))})"
    execute_many(tx, sql, ((tx.account_id, action_id, *change) for change in changes))


def undoable(tx: Transaction, action_id: int) -> ActionRecord | None:
    """Return the action, unless it does not exist or was undone."""
    query = sa.select(*actions.c[ActionRecord._fields]).where(tx.owns(actions))
    query = query.where(actions.c.kind.not_in(NOTICES))
    row = tx.execute(query.where(actions.c.id == action_id, actions.c.undone_at.is_(None))).first()
    return None if row is None else ActionRecord._make(row)


def mark_undone(tx: Transaction, action_id: int) -> None:
    """Note that the action was undone."""
    row = actions.update().where(tx.owns(actions), actions.c.id == action_id)
    tx.execute(row.values(undone_at=now()))


def mark_in_bulk(tx: Transaction, action_id: int) -> None:
    """Note that the action's labels were made in bulk. Deleting its messages does not end that."""
    tx.execute(
        actions.update().where(tx.owns(actions), actions.c.id == action_id).values(in_bulk=True)
    )


def count_changes(tx: Transaction, action_id: int) -> int:
    """Return the number of changes that an action has made."""
    query = sa.select(sa.func.count()).where(label_changes.c.action_id == action_id)
    return int(tx.execute(query).scalar_one())


def messages_of(tx: Transaction, action_id: int) -> list[int]:
    """Return the ids of the messages that an action touched."""
    return _messages(tx, label_changes.c.action_id == action_id)


def changed_since(tx: Transaction, change_id: int) -> list[int]:
    """Return the ids of the messages whose label changed after that change."""
    return _messages(tx, label_changes.c.id > change_id)


def changes_by_message(tx: Transaction, message_ids: Iterable[int]) -> dict[int, list[PastChange]]:
    """Return each message's whole history, oldest first."""
    of_change = "message_id", "action_id", "old_label", "old_source", "new_label", "new_source"
    query = sa.select(*label_changes.c[of_change], *actions.c["kind", "undone_at", "in_bulk"])
    query = query.join_from(label_changes, actions).where(
        among(tx, label_changes.c.message_id, message_ids)
    )
    found = defaultdict(list)
    for message_id, *change in tx.rows(query.order_by(label_changes.c.id)):
        found[message_id].append(PastChange(*change))
    return found


def labelled_by_person_since(tx: Transaction, message_id: int, moment: datetime) -> bool:
    """Return whether a person's label on a message was given, changed or removed since then."""
    change = label_changes.c
    query = sa.select(change.id).join(actions).where(change.message_id == message_id)
    by_person = sa.literal(LabelSource.PERSON.value).in_([change.old_source, change.new_source])
    return bool(tx.rows(query.where(by_person, actions.c.created_at >= moment)))


def never_labelled(tx: Transaction, message_ids: Iterable[int]) -> list[int]:
    """Return, in ascending order, those of these messages that have never had a label."""
    has_history = sa.exists().where(label_changes.c.message_id == messages.c.id)
    query = sa.select(messages.c.id).where(tx.owns(messages), among(tx, messages.c.id, message_ids))
    query = query.where(messages.c.label.is_(None), ~has_history).order_by(messages.c.id)
    return list(tx.execute(query).scalars())


def last_change(tx: Transaction) -> int:
    """Return the id of the account's newest label change, or 0."""
    query = sa.select(label_changes.c.id).where(tx.owns(label_changes))
    return tx.execute(query.order_by(label_changes.c.id.desc()).limit(1)).scalar() or 0


def latest_labels(tx: Transaction, limit: int, since: datetime) -> list[str | None]:
    """Return the label that each of the latest `limit` actions gave, if it came `since` then."""
    rows = tx.run(LATEST_LABELS, limit=limit)
    return [row.label for row in rows if row.created_at >= since]


def newly_labelled(tx: Transaction, since: datetime | None, limit: int) -> list[int]:
    """Return the messages of the latest changes that a person saw a verdict for, after a time."""
    query = sa.select(label_changes.c.message_id, actions.c.created_at).join(actions)
    query = query.where(tx.owns(label_changes), was_shown).order_by(label_changes.c.id.desc())
    return [key for key, at in tx.rows(query.limit(limit)) if since is None or at > since]


def latest(tx: Transaction, up_to: int | None, limit: int) -> list[ActionSummary]:
    """Return actions, newest first, from the action `up_to` back."""
    newest = sa.select(actions).where(tx.owns(actions)).order_by(actions.c.id.desc()).limit(limit)
    if up_to is not None:
        newest = newest.where(actions.c.id <= up_to)
    page, label = newest.subquery(), label_changes.c.new_label
    heading = page.c.id, page.c.kind, page.c.created_at, page.c.undone_at
    is_new = label.is_distinct_from(label_changes.c.old_label)
    query = sa.select(
        *heading,
        sa.func.count().filter(is_new, label == Label.SPAM),
        sa.func.count().filter(is_new, label == Label.HAM),
        sa.func.count().filter(is_new, label.is_(None)),
        sa.func.count().filter(label == label_changes.c.old_label),
        sa.func.min(label_changes.c.message_id),
    ).outerjoin_from(page, label_changes, label_changes.c.action_id == page.c.id)
    rows = tx.rows(query.group_by(*heading).order_by(page.c.id.desc()))
    return [ActionSummary(*row) for row in rows]


def first_labels(tx: Transaction, newest: int) -> list[FirstLabel]:
    """Return the latest labels that were their message's first, oldest first."""
    # The verdict before any later label may already reflect the first one.
    earlier = label_changes.alias()
    is_first = ~sa.exists().where(
        earlier.c.message_id == label_changes.c.message_id, earlier.c.id < label_changes.c.id
    )
    query = (
        sa.select(actions.c.created_at, label_changes.c.verdict_before, messages.c.label)
        .join_from(label_changes, actions, actions.c.id == label_changes.c.action_id)
        .join(messages, messages.c.id == label_changes.c.message_id)
        .where(tx.owns(label_changes), was_shown)
        .where(is_first, messages.c.label.is_not(None))
    )
    rows = tx.rows(query.order_by(label_changes.c.id.desc()).limit(newest))
    return [FirstLabel(*row) for row in reversed(rows)]


def delete_empty_actions(tx: Transaction) -> None:
    """Remove the actions that have no changes, as when all their messages are deleted."""
    in_use = sa.exists().where(label_changes.c.action_id == actions.c.id)
    changed_rules = sa.exists().where(rule_changes.c.action_id == actions.c.id)
    is_kept = in_use | actions.c.kind.in_([ActionKind.FILTER, *NOTICES])
    tx.execute(actions.delete().where(tx.owns(actions), ~changed_rules, ~is_kept))


def _messages(tx: Transaction, condition: sa.ColumnElement[bool]) -> list[int]:
    """Return the messages of the changes that meet the condition, in order of their first."""
    query = sa.select(label_changes.c.message_id).where(tx.owns(label_changes), condition)
    return list(dict.fromkeys(tx.execute(query.order_by(label_changes.c.id)).scalars()))
