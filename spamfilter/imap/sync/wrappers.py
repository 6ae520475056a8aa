"""Whether a message in another filter's wrapper is stored whole, or as its original."""

from spamfilter.imap.connection.message_info import Fetched
from spamfilter.imap.mailboxes import Mailbox
from spamfilter.importers.accounts import stamped_as_spam
from spamfilter.mail import identity_of, original_of
from spamfilter.store import messages
from spamfilter.store.imap import deliveries
from spamfilter.store.imap.folders import FIRST, QueuedCopy


def as_stored(mailbox: Mailbox, copy: Fetched, queued: QueuedCopy) -> Fetched:
    """Return the message with the bytes and identity that the store has, or is to have, for it.

    A sender can imitate a wrapper. The first row that fits applies:

    The wrapper                               Stored as      Because
    was fetched before                        before         its copies are followed by identity
    is stored whole, or was once              whole          the same
    has just arrived                          whole          its verdict may move it
    holds a message that is synced itself     whole          a move of one must not move the other
    was stamped as spam by this filter        whole          the stamp keeps it from being learned
    is any other                              its original
    """
    original = original_of(copy.raw)
    if original is copy.raw:
        return copy
    inner = copy._replace(raw=original, identity=identity_of(original))
    with mailbox.account.read() as tx:
        for before in deliveries.find(tx, mailbox.id, [copy.delivery]):
            return inner if before.identity == inner.identity else copy
        stays_whole = (
            messages.find(tx, [copy.identity])
            or deliveries.ever_synced(tx, [copy.identity, inner.identity])
            or (queued.queue != FIRST and copy.info.arrived >= queued.new_since)
            or stamped_as_spam(copy.raw)
        )
    return copy if stays_whole else inner
