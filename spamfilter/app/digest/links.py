"""A digest's links. Each holds a signed token for one action on one message, and no session."""

from datetime import timedelta
from enum import StrEnum
from hashlib import sha256
from typing import NamedTuple

from itsdangerous import BadData, URLSafeTimedSerializer

from spamfilter.app.accounts.accounts import Account, Store
from spamfilter.app.learning.labels import label_messages
from spamfilter.app.senders.rules import change_rules
from spamfilter.errors import NotFoundError
from spamfilter.importers.sender_patterns import pattern_in
from spamfilter.store import accounts, lists, messages, site_values
from spamfilter.store.deliveries import records
from spamfilter.terms import NOBODY, Label, RuleKind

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
        signed = _serializer(key).loads(token, int(LIFETIME.total_seconds()))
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
            return DigestLink(account, LinkAction(action), identity, *heading, row.id)
        record = records.latest_of(tx, identity)
    if not record or action != LinkAction.ALLOW:
        raise gone
    return DigestLink(account, LinkAction.ALLOW, identity, record.sender, record.subject, None)


def allowable(sender: str) -> str | None:
    """Return the pattern that allows just this address. Its sender wrote it, so never a domain."""
    pattern = pattern_in(sender)
    return pattern if pattern and not pattern.startswith("@") else None


def follow_link(link: DigestLink) -> None:
    """Do the link's action. It stands in the account's history, where it can be undone."""
    if link.action != LinkAction.ALLOW:
        label = Label.HAM if link.action == LinkAction.RESCUE else Label.SPAM
        label_messages(link.account, [link.message_id or 0], label)
    elif pattern := allowable(link.sender):
        change_rules(link.account, {pattern: RuleKind.ALLOW})


def _series(account: Account) -> object:
    """Return the number of the account's links that work, which a new password raises."""
    with account.read() as tx:
        return accounts.value(tx, "link_series")


def _serializer(key: str) -> URLSafeTimedSerializer:
    return URLSafeTimedSerializer(key, "digest link", signer_kwargs={"digest_method": sha256})
