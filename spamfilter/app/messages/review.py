"""Settling possible mistakes. A reviewed label is not doubted again, even by later retrains."""

from collections.abc import Sequence

from spamfilter.app.accounts import Account
from spamfilter.app.messages.labels import PERSON, Action, SourcedLabel, apply_labels
from spamfilter.app.parallel import batched
from spamfilter.store import history, messages
from spamfilter.store.history import LabelChange
from spamfilter.terms import ActionKind, Label


def review(account: Account, message_ids: Sequence[int], name: str) -> Action:
    """Label as a person does, but put on record the labels that stay as they were, too."""
    action = Action(ActionKind.REVIEW, bulk=len(message_ids) > 1)
    wanted = SourcedLabel(Label.parse(name), PERSON)
    for page in batched(list(dict.fromkeys(message_ids))):
        with account.write() as tx:
            kept = [key for key, state in messages.states(tx, page).items() if state[:2] == wanted]
            apply_labels(tx, action, dict.fromkeys(page, wanted))
            if kept:
                action.id = action.id or history.begin_action(tx, action.kind)
                history.record(
                    tx, action.id, [LabelChange(key, *wanted, *wanted, None, None) for key in kept]
                )
    return action
