"""A digest's links. Each holds a signed token for one action on one message, and no session.

Nothing is stored of a link. The account's history shows whether it is spent.
"""

from datetime import datetime, timedelta
from enum import StrEnum
from hashlib import sha256
from typing import NamedTuple

from itsdangerous import BadData, URLSafeTimedSerializer

from spamfilter.app.accounts.accounts import Account, Store
from spamfilter.app.learning.labels import Action, SourcedLabel, apply_labels
from spamfilter.app.scoring.senders import patterns_for
from spamfilter.app.senders.rules import change_rules_in
from spamfilter.errors import NotFoundError
from spamfilter.importers.sender_patterns import address_in
from spamfilter.store import accounts, history, lists, messages, site_values
from spamfilter.store.database import Transaction
from spamfilter.store.deliveries import records
from spamfilter.store.senders import rules
from spamfilter.terms import NOBODY, ActionKind, Label, LabelSource, RuleKind

PATH = "/digest"
LIFETIME = timedelta(days=14)


class LinkAction(StrEnum):
    """What a link's button does."""

    RESCUE = "rescue"  # label the message good
    SPAM = "spam"
    ALLOW = "allow"  # its sender, where the message is not stored and so cannot be learned


class DigestLink(NamedTuple):
    """What a valid token stands for."""

    account: Account
    action: LinkAction
    identity: str
    sender: str
    subject: str
    message_id: int | None
    made_at: datetime


def link_token(key: str, account: Account, action: LinkAction, identity: str) -> str:
    """Return the token for an action on a message."""
    return _serializer(key).dumps([account.id, action, identity, _series(account)])


def read_link(store: Store, token: str) -> DigestLink:
    """Return what a token stands for, or raise NotFoundError, whatever the reason."""
    gone = NotFoundError(
        f"This link no longer works. Links last {LIFETIME.days} days, and end when their message "
        "is deleted or the password changes. Sign in, or move the message in your mail program."
    )
    with store.database.read(NOBODY) as tx:
        key = site_values.get(tx, site_values.DIGEST_KEY)
    if not key:
        raise gone
    try:
        lifetime = int(LIFETIME.total_seconds())
        signed, made_at = _serializer(key).loads(token, lifetime, return_timestamp=True)
    except BadData:
        raise gone from None
    account_id, action, identity = signed[:3]
    series = signed[3] if signed[3:] else 0  # Links of 0.2.0 name no series.
    account = next((each for each in store.accounts() if each.id == account_id), None)
    if not account or account.access().is_disabled or series != _series(account):
        raise gone
    with account.read() as tx:
        for row in lists.rows(tx, list(messages.find(tx, [identity]).values())):
            heading = row.sender_address, row.subject
            return DigestLink(account, LinkAction(action), identity, *heading, row.id, made_at)
        record = records.latest_of(tx, identity)
    if not record or action != LinkAction.ALLOW:
        raise gone
    heading = record.sender, record.subject
    return DigestLink(account, LinkAction.ALLOW, identity, *heading, None, made_at)


def why_spent(link: DigestLink) -> str | None:
    """Return a sentence on the use or the decision that has spent a link, if there is one."""
    with link.account.read() as tx:
        return _why_spent(tx, link)


def follow_link(link: DigestLink) -> str | None:
    """Do the link's action, unless it is spent: then return why. History can undo the action."""
    with link.account.write() as tx:
        if reason := _why_spent(tx, link):
            return reason
        if link.action != LinkAction.ALLOW:
            name = Label.HAM if link.action == LinkAction.RESCUE else Label.SPAM
            label = SourcedLabel(name, LabelSource.PERSON)
            apply_labels(tx, Action(ActionKind.LABEL), {link.message_id or 0: label})
        elif pattern := address_in(link.sender):
            change_rules_in(tx, {pattern: RuleKind.ALLOW})
    return None


def _why_spent(tx: Transaction, link: DigestLink) -> str | None:
    # A digest lists only unlabelled mail, so any label of a person's came later.
    for row in lists.rows(tx, [link.message_id or 0]):
        if row.label_source == LabelSource.PERSON:
            name = "spam" if row.label == Label.SPAM else "good"
            return f"The message has been labelled as {name} since the digest was sent."
        if history.labelled_by_person_since(tx, row.id, link.made_at):
            return "The message was labelled after the digest was sent, and that was taken back."
    address = address_in(link.sender) or link.sender
    covering = patterns_for(address)
    kinds, changed = rules.kinds(tx, covering), rules.changed_since(tx, covering, link.made_at)
    if link.action == LinkAction.ALLOW and kinds.get(address) == RuleKind.ALLOW:
        return "The sender is allowed already."
    contrary = RuleKind.ALLOW if link.action == LinkAction.SPAM else RuleKind.BLOCK
    if any(kinds.get(pattern) == contrary for pattern in changed):
        return f"The sender has been {contrary}ed since the digest was sent."
    if link.action == LinkAction.ALLOW and address in changed:
        return "The sender’s rule has been removed since the digest was sent."
    return None


def _series(account: Account) -> object:
    """Return the number of the account's links that work, which a new password changes."""
    with account.read() as tx:
        return accounts.value(tx, "link_series")


def _serializer(key: str) -> URLSafeTimedSerializer:
    return URLSafeTimedSerializer(key, "digest link", signer_kwargs={"digest_method": sha256})
