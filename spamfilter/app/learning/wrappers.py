"""Mail in another filter's wrapper, whose report would give the label away.

It is stored as its original where possible. A wrapper that is stored whole, as new mail on an IMAP
server is, keeps its bytes and identity, and is scored whole until it gets a label.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from spamfilter.app.accounts.accounts import Account
from spamfilter.app.model.vectors import vectors_for_storing
from spamfilter.app.preparation import token_counts
from spamfilter.errors import DamageError
from spamfilter.importers import Mail
from spamfilter.mail import identity_of, original_of
from spamfilter.store import messages
from spamfilter.store.database import Transaction
from spamfilter.store.model import vectors
from spamfilter.store.model.generations import Generation
from spamfilter.tokens import Tokenizer


def identities_of(raw: bytes) -> tuple[str, ...]:
    """Return the identities that a message may be stored under: its own, then its original's."""
    original = original_of(raw)
    return (identity_of(raw),) if original is raw else (identity_of(raw), identity_of(original))


def unwrapped(account: Account, mails: Iterable[Mail]) -> Iterator[Mail]:
    """Yield the mail with each original in its wrapper's place, unless the wrapper is stored."""
    for mail in mails:
        if (original := original_of(mail.raw)) is not mail.raw:
            with account.read() as tx:
                if not messages.find(tx, [identity_of(mail.raw)]):
                    mail = replace(mail, raw=original)
        yield mail


def raw_to_tokenise(tx: Transaction, message_id: int) -> bytes:
    """Return the bytes that a stored message's tokens come from. A damaged one has none."""
    try:
        raw = messages.raw(tx, message_id) or b""
    except DamageError:
        return b""
    original = original_of(raw)
    if original is not raw and messages.states(tx, [message_id])[message_id].label:
        return original
    return raw


def tokenise_originals(tx: Transaction, generation: Generation, message_ids: Iterable[int]) -> None:
    """Give each wrapper among these messages its original's tokens. None may be learned yet."""
    for message_id in message_ids:
        raw = messages.raw(tx, message_id) or b""
        if (original := original_of(raw)) is not raw:
            counts = token_counts(original, Tokenizer.of(generation.fingerprint))
            (vector,) = vectors_for_storing(tx, [counts])
            vectors.replace(tx, generation.fingerprint, message_id, vector)
