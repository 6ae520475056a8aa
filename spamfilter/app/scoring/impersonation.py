"""Finding mail that pretends to be from a known sender. docs/sorting-mail.md has the kinds."""

import re
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from enum import StrEnum
from functools import cache, lru_cache
from typing import NamedTuple

from spamfilter.app.scoring import lookalikes
from spamfilter.app.scoring.failures import fails_honestly, has_failure
from spamfilter.app.scoring.known_senders import indexed_address
from spamfilter.app.scoring.providers import is_provider
from spamfilter.app.scoring.senders import MAX_DOMAIN_LABELS, OWN_DIGEST, Sender, Trust
from spamfilter.app.scoring.servers import TrustedServers
from spamfilter.mail.authentication import (
    DMARC_FAILED,
    MAX_NAME_LENGTH,
    STRICT_POLICY,
    SenderClaim,
    findings,
    verification,
)
from spamfilter.store.database import Transaction
from spamfilter.store.senders import claims, facts, known
from spamfilter.terms import RuleKind, Verification

Index = Mapping[str, list[str]]  # some keys of the index of known senders, with their values

_ADDRESS_IN_NAME = re.compile(r"(?:[\w.+-]+@)?(?:[a-z0-9-]+\.)+[a-z]{2,}")


class Kind(StrEnum):
    """A way of pretending, as its header spells it."""

    FORGED = "forged"
    FORWARDED = "failed-forward"
    LOOKALIKE = "look-alike"
    NAME = "borrowed-name"
    PROGRAM = "disguised-program"


_TERMS = {
    Kind.FORGED: "fails DMARC as {known}",
    Kind.FORWARDED: "forwarded, and fails DMARC as {known}",
    Kind.LOOKALIKE: "look-alike of {known}",
    Kind.NAME: "bears the name of {known}",
    Kind.PROGRAM: "disguised program",
}
_WARNINGS = {
    Kind.FORGED: "This message says it is from {known}, but it failed the check (DMARC) that your "
    "good mail from there passes.",
    Kind.FORWARDED: "This message says it is from {known} by way of a list or a forwarder, but it "
    "failed the check (DMARC) that your good mail from there passes.",
    Kind.LOOKALIKE: "This message comes from {source}, which looks like {known}, a sender you "
    "know, but is a different domain.",
    Kind.NAME: "This message bears the name of {name}, known to you from {known}, but it comes "
    "from {source} and has a link or a reply address that leads elsewhere.",
    Kind.PROGRAM: "This message carries a program that is made to look like a document.",
}


class Impersonation(NamedTuple):
    """How a message pretends, and to be whom."""

    kind: Kind
    known: str = ""  # the known sender: a domain, or an address at a large provider
    source: str = ""  # the domain or address that it really names
    name: str = ""  # the known sender's display name
    is_spam: bool = False  # The known domain asks that mail which fails be refused or set aside.

    @property
    def term(self) -> str:
        """The name of its term in the sum."""
        return "sender:" + _TERMS[self.kind].format(known=self.known)

    @property
    def warning(self) -> str:
        """The facts in one sentence."""
        return _WARNINGS[self.kind].format_map(self._asdict())

    @property
    def note(self) -> str:
        """The warning in ASCII and without a sender's text, as servers copy it into logs."""
        return self._replace(name="a sender").warning


class Resemblance(NamedTuple):
    """What likeness to a known sender means for one message."""

    impersonation: Impersonation | None = None
    # It is genuine, and these spam messages imitate its sender.
    junked_copies: tuple[int, ...] = ()
    is_proven: bool = False  # Such a message is verified, and its address has good mail.
    is_copied: bool = False  # Those imitations hold most of its text; see copies.py.


NO_RESEMBLANCE = Resemblance()


class _Author(NamedTuple):
    """A From address, with what it may be indexed under.

    Trying each parent of the domain saves loading the list of public suffixes.
    """

    address: str
    domains: tuple[str, ...]  # its domain and that one's parents, the narrowest first
    senders: tuple[str, ...]  # the same or, at a large provider, the address


@lru_cache(maxsize=4096)
def _author(written: str) -> _Author:
    if not (address := indexed_address(written)):
        return _Author(address, (), ())
    labels = address.rpartition("@")[2].split(".")[-MAX_DOMAIN_LABELS:]
    domains = tuple(".".join(labels[start:]) for start in range(len(labels) - 1))
    return _Author(address, domains, (address,) if is_provider(domains[0]) else domains)


def resemblances_of(
    tx: Transaction,
    wanted: Sequence[SenderClaim],
    senders: Sequence[Sender],
    of_spam: Container[SenderClaim] = (),
) -> list[Resemblance]:
    """Return each claim's resemblance, given its sender's rule and trust.

    A likeness of domain or name moves no spam's score, and is the slowest to find. So a caller that
    needs only scores and verdicts may name the claims `of_spam`, in which it is not looked for.
    """
    # A forgery can make the same claim as a digest, which pretends nothing.
    pairs = list(zip(wanted, senders, strict=True))
    distinct = {claim: sender for claim, sender in pairs if sender is not OWN_DIGEST}
    authors = {claim.address: _author(claim.address) for claim in distinct}
    names = {name for author in authors.values() for name in author.senders}
    are_known = known.look_up(tx, [f"sender {name}" for name in names])
    strangers = {
        address
        for address, author in authors.items()
        if not any(f"sender {name}" in are_known for name in author.senders)
    }
    copies = known.imitations_of(tx, names) if are_known else {}
    failing = {claim for claim in distinct if DMARC_FAILED in claim.results}
    detected = claims.server_record(tx).detected if failing or copies else ""
    servers = TrustedServers.of(tx, detected).names
    failing = {claim for claim in failing if DMARC_FAILED in findings(claim.results, servers)}

    suspects = {}
    for claim, sender in distinct.items():
        is_allowed = sender.rule and sender.rule.kind == RuleKind.ALLOW
        is_stranger = claim.address in strangers and not (is_allowed or claim in of_spam)
        if is_stranger or claim.has_program or claim in failing:
            author = authors[claim.address]
            # At a large provider, good mail from other addresses makes nobody known.
            is_known = is_allowed or claim.address not in strangers
            suspects[claim] = _Suspect(
                claim, author, is_stranger, bool(is_known and claim in failing)
            )
    index = known.look_up(tx, {key for each in suspects.values() for key in each.needed_keys()})

    @cache
    def is_honest(sender: str) -> bool:
        domains = {value.partition(" ")[0] for value in index.get(f"fails {sender}", ())}
        return bool(domains) and fails_honestly(tx, sender, domains, servers)

    found = {}
    for claim, suspect in suspects.items():
        if impersonation := suspect.impersonation(index, servers, is_honest):
            # Honest servers' bounces often fail DMARC.
            is_spam = impersonation.is_spam and distinct[claim].trust != Trust.BOUNCE
            found[claim] = Resemblance(impersonation._replace(is_spam=is_spam))
    if copies:
        found |= _imitated(
            tx,
            [c for c in distinct if c not in suspects and c.address not in strangers],
            copies,
            servers,
        )
    return [NO_RESEMBLANCE if s is OWN_DIGEST else found.get(c, NO_RESEMBLANCE) for c, s in pairs]


def _imitated(
    tx: Transaction,
    wanted: list[SenderClaim],
    copies: Mapping[str, list[int]],
    servers: tuple[str, ...],
) -> dict[SenderClaim, Resemblance]:
    """Return the genuine mail of imitated senders, unless genuine mail of theirs is spam too."""
    junked = {
        claim: tuple(sorted(ids))
        for claim in wanted
        if (ids := [key for s in _author(claim.address).senders for key in copies.get(s, ())])
    }
    domains = {domain for claim in junked for domain in _author(claim.address).domains}
    keys = {f"good {_author(claim.address).address}" for claim in junked}
    index = known.look_up(tx, keys | {f"passes {domain}" for domain in domains})
    spam = facts.results_of_spam(tx, {claim.address for claim in junked})

    def is_genuine(address: str, results: str) -> bool:
        said = verification(results, servers)
        if said == Verification.UNKNOWN:
            return not _passing_domain(_author(address), index, servers)
        return said == Verification.VERIFIED

    def is_proven(claim: SenderClaim) -> bool:
        is_verified = verification(claim.results, servers) == Verification.VERIFIED
        return is_verified and f"good {_author(claim.address).address}" in index

    return {
        claim: Resemblance(None, ids, is_proven(claim))
        for claim, ids in junked.items()
        if is_genuine(claim.address, claim.results)
        and not any(is_genuine(claim.address, results) for results in spam.get(claim.address, ()))
    }


class _Suspect(NamedTuple):
    """A message that needs a closer look."""

    claim: SenderClaim
    author: _Author
    is_stranger: bool  # Its sender is neither known nor allowed.
    has_failed: bool  # It is one or the other, and the trusted server says that it failed DMARC.

    def needed_keys(self) -> Iterator[str]:
        """Yield the keys of the index that bear on it."""
        if self.claim.has_program:
            yield f"program {self.author.address}"
        if self.has_failed:
            yield f"route {self.claim.route}"
            yield from (f"passes {domain}" for domain in self.author.domains)
            yield from (f"fails {sender}" for sender in self.author.senders)
        if self.is_stranger:
            yield from self._domain_keys()
            yield from self._name_keys()
            yield from (f"sender {name}" for name in self._senders_in_name())

    def impersonation(
        self, index: Index, servers: tuple[str, ...], is_honest: Callable[[str], bool]
    ) -> Impersonation | None:
        """Return the first way in which it pretends, if any."""
        found = self._forgery(index, servers, is_honest) if self.has_failed else None
        if self.is_stranger:
            found = found or self._lookalike(index) or self._borrowed_name(index)
        is_usual = f"program {self.author.address}" in index and not self.has_failed
        if self.claim.has_program and not (found or is_usual):
            return Impersonation(Kind.PROGRAM)
        return found

    def _forgery(
        self, index: Index, servers: tuple[str, ...], is_honest: Callable[[str], bool]
    ) -> Impersonation | None:
        if not (domain := _passing_domain(self.author, index, servers)):
            return None
        sender = domain if domain in self.author.senders else self.author.address
        if self.claim.route:
            is_usual = has_failure(index.get(f"route {self.claim.route}", ()), servers)
            return None if is_usual else Impersonation(Kind.FORWARDED, sender)
        if is_honest(sender):
            return None
        # A failure that was labelled good in bulk may yet be honest, so its like is not junked.
        good_mail = (value.partition(" ")[2] for value in index.get(f"fails {sender}", ()))
        is_strict = STRICT_POLICY in findings(self.claim.results, servers)
        return Impersonation(
            Kind.FORGED, sender, is_spam=is_strict and not has_failure(good_mail, servers)
        )

    def _lookalike(self, index: Index) -> Impersonation | None:
        for real in sorted(_values(index, self._domain_keys()), key=lambda d: (-len(d), d)):
            domains = self.author.domains
            if real not in domains and lookalikes.looks_like(domains[0], real):
                return Impersonation(Kind.LOOKALIKE, real, domains[0])
        return None

    def _borrowed_name(self, index: Index) -> Impersonation | None:
        bearers = [(s, "a sender") for s in self._senders_in_name() if f"sender {s}" in index]
        for value in sorted(_values(index, self._name_keys())):
            real, _, name = value.partition(" ")
            if lookalikes.bears_name(self.claim.name, name, real):
                bearers.append((real, name))
        if not bearers or any(f".{self.claim.leads_to}".endswith(f".{s}") for s, _ in bearers):
            return None
        source = self.author.senders[0] if self.author.senders else "no proper address"
        return Impersonation(Kind.NAME, bearers[0][0], source, bearers[0][1])

    def _domain_keys(self) -> Iterable[str]:
        if not self.author.domains or is_provider(self.author.domains[0]):
            return ()
        return _like_keys(self.author.domains[0])

    def _name_keys(self) -> list[str]:
        keys = lookalikes.keys_like_name(self.claim.name) if self.claim.leads_to else ()
        return [f"name {key[:MAX_NAME_LENGTH]}" for key in keys]

    def _senders_in_name(self) -> list[str]:
        """Return the senders whose address or domain stands in the display name."""
        if not self.claim.leads_to or "." not in self.claim.name:
            return []
        found = _ADDRESS_IN_NAME.findall(self.claim.name.lower())
        return [s for text in found for s in _author(text if "@" in text else f"a@{text}").senders]


@lru_cache(maxsize=4096)
def _like_keys(domain: str) -> tuple[str, ...]:
    return tuple(f"like {key}" for key in lookalikes.keys_like_domain(domain))


def _passing_domain(author: _Author, index: Index, servers: tuple[str, ...]) -> str | None:
    """Return the author's registered domain, if the trusted server verified good mail from it."""
    for domain in author.domains:
        good_mail = index.get(f"passes {domain}", ())
        if any(verification(results, servers) == Verification.VERIFIED for results in good_mail):
            return domain
    return None


def _values(index: Index, keys: Iterable[str]) -> set[str]:
    return {value for key in keys if key in index for value in index[key]}
