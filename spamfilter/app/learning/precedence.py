"""Which of a person's labels stands when they give another to many messages at once."""

from collections.abc import Mapping
from enum import IntEnum
from functools import cache, partial

from spamfilter.store import history
from spamfilter.store.database import Transaction
from spamfilter.store.messages import State
from spamfilter.terms import ActionKind, LabelSource


class Scope(IntEnum):
    """What a label was given to. It never replaces one of a narrower scope."""

    MESSAGE = 0
    SELECTION = 1  # several messages in the inbox
    FILES = 2
    FILES_IN_BULK = 3

    @classmethod
    def of_files(cls, in_bulk: bool) -> "Scope":
        """Return the scope of a label on files that hold several messages."""
        return cls.FILES_IN_BULK if in_bulk else cls.FILES


def narrower(
    tx: Transaction, states: Mapping[int, State], scope: Scope, action_id: int | None = None
) -> set[int]:
    """Return the messages that a person labelled in a narrower scope, and not by that action."""
    own = [key for key, state in states.items() if state.label_source == LabelSource.PERSON]
    size = cache(partial(history.count_changes, tx))
    found = set(own)
    for key, changes in (history.changes_by_message(tx, own) if own else {}).items():
        standing = (c for c in reversed(changes) if not (c.undone_at or c.kind == ActionKind.UNDO))
        last = next(standing, None)
        # Moves and reviews are made one by one, though an action gathers them.
        if last is None or last.kind in (ActionKind.MOVE, ActionKind.REVIEW):
            continue
        if not last.in_bulk and size(last.action_id) == 1:
            given_to = Scope.MESSAGE
        elif last.kind == ActionKind.TRAIN:
            given_to = Scope.of_files(last.in_bulk)
        else:
            given_to = Scope.SELECTION
        if given_to >= scope or last.action_id == action_id:
            found.remove(key)
    return found
