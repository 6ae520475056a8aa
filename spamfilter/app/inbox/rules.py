"""Rules that are made from a stored message. Its sender wrote the address, so none is trusted."""

from typing import NamedTuple

from spamfilter.app.accounts.accounts import Account
from spamfilter.app.inbox import lists
from spamfilter.app.scoring.providers import is_provider
from spamfilter.app.scoring.senders import Rule, Sender, stored_senders
from spamfilter.app.senders.rules import change_rules
from spamfilter.errors import SpamFilterError
from spamfilter.importers.sender_patterns import address_in
from spamfilter.mail.domains import is_public_suffix, organisation_of
from spamfilter.terms import RuleKind

_NO_ADDRESS = "This message has no address that a rule could name."


class MadeRule(NamedTuple):
    """A rule for a message's sender."""

    pattern: str
    action_id: int | None  # None if it was there already
    overruled_by: Rule | None  # a contrary rule for the very address, which comes first


def rule_for_sender(
    account: Account, message_id: int, kind: RuleKind, *, whole_domain: bool = False
) -> MadeRule:
    """Allow or block a stored message's address, or its domain with all subdomains."""
    address = address_in(lists.row(account, message_id).sender_address)
    with account.read() as tx:
        (sender,) = stored_senders(tx, [message_id])
    if not address:
        raise SpamFilterError(_NO_ADDRESS)
    if whole_domain and (objection := why_no_domain_rule(sender)):
        raise SpamFilterError(f"{objection} The Senders page takes any rule.")
    pattern = f"@{sender.domain}" if whole_domain else address
    action_id, _ = change_rules(account, {pattern: kind})
    contrary = Rule(address, RuleKind.BLOCK if kind == RuleKind.ALLOW else RuleKind.ALLOW)
    is_overruled = whole_domain and sender.rule == contrary and not sender.is_site_rule
    return MadeRule(pattern, action_id, contrary if is_overruled else None)


def why_no_domain_rule(sender: Sender) -> str | None:
    """Return why this message is no ground for a rule on its whole domain, or None if it is."""
    domain = sender.domain
    if not address_in(sender.address):
        return _NO_ADDRESS
    if is_provider(domain) or is_provider(organisation_of(domain)) or is_public_suffix(domain):
        return f"Unrelated people share {domain}, so a rule for all of it is not offered."
    if sender.is_own or sender.has_failed:
        return f"This message may only pretend to be from {domain}, so no rule for it is offered."
    return None
