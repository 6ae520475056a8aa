"""Searching stored mail. The index knows each message's words, but not their order.

That keeps the store small. A phrase is looked for in the messages that have all its words.
"""

from spamfilter.app.messages.query import MAX_SEARCH_TERMS, parse_query
from spamfilter.mail import parse
from spamfilter.store import lists, messages
from spamfilter.store.database import Transaction
from spamfilter.store.lists import Search
from spamfilter.terms import Label
from spamfilter.tokens import split_words

# A page's search stops once it has read this many messages in vain, which takes a few seconds.
MAX_READ_IN_VAIN = 1000
MAX_READ_TO_COUNT = 200  # once there are enough results to show


def search_for(query: str) -> Search | None:
    """Return the search, with the words to look up in the index. A sender's are there too."""
    if not query.replace("\0", " ").strip():
        return None
    wanted = parse_query(query)
    if not (wanted.words or wanted.phrases or wanted.senders or wanted.subjects):
        return wanted
    starts = split_words(" ".join([*wanted.words, *wanted.subjects]))
    whole = split_words(" ".join(wanted.phrases))
    for sender in wanted.senders:
        # Of several words only the last may be cut short, and that is mostly "com" or the like.
        words = split_words(sender)
        if len(words) > 1:
            whole += words[:-1]
        else:
            starts += words
    # Text with no word in it finds nothing, rather than everything.
    return wanted._replace(
        words=starts[:MAX_SEARCH_TERMS] or [""], whole_words=whole[:MAX_SEARCH_TERMS]
    )


def find(
    tx: Transaction,
    name: str,
    wanted: Search | None,
    scarce: Label | None = None,
    enough: int | None = None,
    limit: int | None = None,
) -> tuple[list[int], bool]:
    """Return the ids that a search finds in a list, in order, and whether it stopped early.

    It stops at `limit` or, where counting further is slow, once it has `enough`. It stops short
    of `enough` if too many messages have a phrase's words in another order.
    """
    if not (wanted and (wanted.phrases or wanted.excluded)):
        if wanted and enough and limit:
            first = lists.first_of_many(tx, name, wanted, scarce, enough, limit)
            if first:
                return first, True
        found = lists.ids(tx, name, wanted, 0, limit, scarce)
        return found, len(found) == limit
    required = {_spaced(words) for words in map(split_words, wanted.phrases) if len(words) > 1}
    left_out, suspects, forbidden = set[int](), set[int](), set[str]()
    for words in filter(None, map(split_words, wanted.excluded)):
        having = lists.ids(tx, "all", Search(whole_words=words[:MAX_SEARCH_TERMS]))
        (suspects if len(words) > 1 else left_out).update(having)
        forbidden.add(_spaced(words))
    found, read, in_vain = [], 0, 0
    for key in lists.ids(tx, name, wanted, scarce=scarce):
        has_enough = enough and len(found) >= enough and read >= MAX_READ_TO_COUNT
        if len(found) == limit or has_enough or (enough and in_vain == MAX_READ_IN_VAIN):
            return found, True
        if key in left_out:
            continue
        if required or key in suspects:
            read += 1
            text = _text_of(tx, key)
            if any(p not in text for p in required) or any(p in text for p in forbidden):
                in_vain += 1
                continue
        found.append(key)
    return found, False


def _text_of(tx: Transaction, message_id: int) -> str:
    """Return a message's words, with a line for each field. A damaged message has none."""
    ((*_, raw),) = messages.with_bytes(tx, [message_id])
    mail = parse(raw or b"")
    fields = mail.sender, mail.subject, mail.text, mail.attached.text
    return "\n".join(_spaced(split_words(field)) for field in fields)


def _spaced(words: list[str]) -> str:
    return f" {' '.join(words)} "
