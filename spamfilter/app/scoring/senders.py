"""Where a message's sender stands with the owner: verified or not, trusted, allowed or blocked."""

from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple

from spamfilter.app.accounts.accounts import Account
from spamfilter.app.scoring.providers import is_provider
from spamfilter.app.scoring.servers import TrustedServers, verifying_domains
from spamfilter.mail.authentication import SenderClaim, is_from_untrusted_server, verification
from spamfilter.mail.domains import normal_address
from spamfilter.mail.recipients import canonical_recipient
from spamfilter.store.database import Transaction
from spamfilter.store.senders import claims, facts
from spamfilter.store.senders.facts import SenderFacts
from spamfilter.terms import RuleKind, Verification

MAX_DOMAIN_LABELS = 10


class Trust(StrEnum):
    """What ties a sender to the owner."""

    CORRESPONDENT = "correspondent"  # the owner wrote to this address
    COLLEAGUE = "colleague"  # a verified reply, from a domain that the owner's message went to
    RESCUED = "rescued"  # the owner labelled its mail good, which the model took for spam
    BOUNCE = "bounce"  # it returns one of the owner's messages, and names whom that went to
    REPLY = "reply"  # anybody else who names one of the owner's messages


class Rule(NamedTuple):
    """An allow or block rule."""

    pattern: str  # an address or @domain
    kind: str


GTUBE_RULE = Rule("GTUBE", RuleKind.BLOCK)  # no pattern is spelled so
DIGEST_RULE = Rule("own digest", RuleKind.ALLOW)  # nor so


class Sender(NamedTuple):
    """What is known of one message's sender. `rule` and `trust` are set only where they hold."""

    address: str = ""
    verification: Verification = Verification.UNKNOWN
    rule: Rule | None = None
    trust: Trust | None = None
    is_own: bool = False  # it is one of the owner's addresses
    trust_ended: bool = False  # by a spam label
    is_site_rule: bool = False  # the rule is the operator's

    @property
    def has_gtube(self) -> bool:
        """Whether the message holds the test string, which comes before every other rule."""
        return self.rule == GTUBE_RULE

    @property
    def domain(self) -> str:
        """The address's domain."""
        return self.address.rpartition("@")[2]

    @property
    def is_trusted(self) -> bool:
        """Whether the sender is verified, and allowed or trusted: such mail is never spam."""
        if self.verification != Verification.VERIFIED:
            return False
        if self.rule:
            return self.rule.kind == RuleKind.ALLOW
        return self.trust in (Trust.CORRESPONDENT, Trust.COLLEAGUE)

    @property
    def has_failed(self) -> bool:
        """Whether the sender failed verification."""
        return self.verification == Verification.FAILED

    @property
    def has_term(self) -> bool:
        """Whether a rule or trust bears on the score."""
        return bool(self.rule or self.trust)


STRANGER = Sender()
OWN_DIGEST = Sender(rule=DIGEST_RULE)


def sender_of(account: Account, claim: SenderClaim) -> Sender:
    """Return all that is known of one sender."""
    with account.read() as tx:
        return senders_of(tx, [claim])[0]


def stored_senders(tx: Transaction, message_ids: Sequence[int]) -> list[Sender]:
    """Return each stored message's sender, in order."""
    return senders_of(tx, claims.of(tx, message_ids))


def senders_of(
    tx: Transaction, wanted: Sequence[SenderClaim], *, terms_only: bool = False
) -> list[Sender]:
    """Return each claim's sender, in order.

    With `terms_only`, a sender who has no term is left a STRANGER, which is quicker.
    """
    if terms_only and not (any(claim.has_gtube for claim in wanted) or facts.exist(tx)):
        return [STRANGER] * len(wanted)
    addresses = {claim: normal_address(claim.address) for claim in set(wanted)}
    patterns = {address: patterns_for(address) for address in set(addresses.values())}
    keys = " ".join([claim.replies_to for claim in addresses]).split()
    known = facts.about(
        tx, set().union(*patterns.values()), {*patterns, *map(_as_own, patterns)}, keys
    )
    known.rescued = set(map(normal_address, known.rescued))
    servers = TrustedServers.of(tx, known.detected_servers).names
    rules = {
        address: [
            Rule(each, kinds[each])
            for kinds in (known.rules, known.site_rules)
            for each in covering
            if each in kinds
        ]
        for address, covering in patterns.items()
    }

    def sender(claim: SenderClaim, verified: Verification) -> Sender:
        address = addresses[claim]
        one = _sender(address, claim, verified, rules[address], known)
        if claim.has_gtube:
            return one._replace(rule=GTUBE_RULE)
        if one.rule and known.rules.get(one.rule.pattern) != one.rule.kind:
            return one._replace(is_site_rule=True)
        return one

    found = {}
    for claim, address in addresses.items():
        is_known = address in known.recipients or address in known.rescued
        is_tied = is_known or (claim.replies_to and known.sent)
        if claim.has_gtube or (
            (address or claim.bounced) and (rules[address] or is_tied or not terms_only)
        ):
            found[claim] = sender(claim, verification(claim.results, servers))

    # Spam labels and a domain's record are read only for the senders whom they could affect.
    trusted = {
        claim.address for claim, one in found.items() if one.trust not in (None, Trust.BOUNCE)
    }
    spam = facts.results_of_spam(tx, trusted) if trusted else {}
    rescued = [address for address in spam if normal_address(address) in known.rescued]
    still_rescued = facts.good_of_late(tx, rescued) if rescued else set()
    in_doubt = {
        one.domain
        for claim, one in found.items()
        if one.verification == Verification.UNKNOWN or claim.address in spam
        if one.has_term or not terms_only
    }
    verifying = verifying_domains(tx, in_doubt & known.passed_domains, servers)

    def has_failed(results: str, domain: str) -> bool:
        said = verification(results, servers)
        return said == Verification.FAILED or (said == Verification.UNKNOWN and domain in verifying)

    for claim, one in found.items() if verifying or spam else ():
        # A provider may have renamed its server, which is no fault of the sender's.
        is_excused = is_from_untrusted_server(claim.results, servers)
        labelled = spam.get(claim.address, ()) if one.trust not in (None, Trust.BOUNCE) else ()
        if has_failed(claim.results, one.domain) and not is_excused:
            found[claim] = sender(claim, Verification.FAILED)
        elif not all(has_failed(results, one.domain) for results in labelled):
            trust = Trust.RESCUED if claim.address in still_rescued else None
            found[claim] = one._replace(trust=trust, trust_ended=not trust)
    return [found.get(claim, STRANGER) for claim in wanted]


def patterns_for(address: str) -> list[str]:
    """Return the patterns that cover an address, the most specific first."""
    labels = address.rpartition("@")[2].split(".")[-MAX_DOMAIN_LABELS:]
    return [address, *["@" + ".".join(labels[start:]) for start in range(len(labels))]]


def _as_own(address: str) -> str:
    """Return an address as an account's own are spelled: with no +tag, and in its own script."""
    return canonical_recipient(address) if "+" in address or "xn--" in address else address


def _sender(
    address: str, claim: SenderClaim, verified: Verification, rules: list[Rule], known: SenderFacts
) -> Sender:
    """Return what is known of a sender, given the rules that cover the address.

    The account's come before the site's, and among each the most specific comes first.
    """
    is_own = address in known.own_addresses or _as_own(address) in known.own_addresses
    is_verified = verified == Verification.VERIFIED
    named = [known.sent[key] for key in claim.replies_to.split() if key in known.sent]
    # Servers often send bounces that no check can verify, and from an address with a bad record.
    returns_own = any(not domains.isdisjoint(claim.bounced.split()) for domains in named)
    trust = Trust.BOUNCE if returns_own else None
    if verified == Verification.FAILED or (is_own and not is_verified):
        # An allow rule does not even shield it from a wider block rule.
        block = next((rule for rule in rules if rule.kind == RuleKind.BLOCK), None)
        return Sender(address, verified, block, trust, is_own)
    if address in known.recipients:
        trust = Trust.CORRESPONDENT
    elif named and not trust:
        domain = address.rpartition("@")[2]
        is_colleague = is_verified and any(domain in domains for domains in named)
        trust = Trust.COLLEAGUE if is_colleague and not is_provider(domain) else Trust.REPLY
    if trust in (None, Trust.REPLY) and address in known.rescued:
        trust = Trust.RESCUED
    return Sender(address, verified, rules[0] if rules else None, trust, is_own)
