"""What a server's refusal means: that the connection is lost, or to come back later."""

import re

from imapclient import exceptions

from spamfilter.errors import SpamFilterError

OVER_QUOTA_SECONDS, MAX_WAIT_SECONDS = 900.0, 3600.0

_THROTTLED = re.compile(
    r"throttl|\[OVERQUOTA]|bandwidth|too many (simul|conn|req)|rate limit", re.I
)
_SUGGESTED_WAIT = re.compile(r"Backoff Time: (\d{1,9}) milliseconds", re.I)  # Microsoft's


class ThrottledError(SpamFilterError):
    """The server refuses for now what it will allow later."""

    seconds = 0.0  # how long to stay away, if that is known


def refused(error: Exception) -> bool:
    """Return whether the server said no, and the connection still stands."""
    return isinstance(error, exceptions.IMAPClientError) and not isinstance(
        error, exceptions.IMAPClientAbortError | exceptions.ProtocolError
    )


def is_closed(error: exceptions.IMAPClientError) -> bool:
    """Return whether a folder would not open for want of rights, as a shared one may not."""
    return refused(error) and not says_throttled(error)


def says_throttled(said: str | Exception) -> bool:
    """Return whether an answer or error says in so many words that the server is throttling."""
    answer = said if isinstance(said, str) else error_text(said)
    is_full = answer.startswith(("copy failed", "move failed")) and "bandwidth" not in answer
    return bool(_THROTTLED.search(answer)) and not is_full


def throttled(answer: str) -> ThrottledError:
    """Return the error for a server that throttles with this answer."""
    is_over_quota = "[OVERQUOTA]" in answer
    cause = (
        "The provider has suspended IMAP for this mailbox, which passed its limit of traffic"
        if is_over_quota
        else "The server is throttling this mailbox"
    )
    when = "That ends by itself, within a day" if is_over_quota else "That passes"
    error = ThrottledError(f"{cause}: {answer or 'it sends no mail'}. {when}; sync again later.")
    if suggested := _SUGGESTED_WAIT.search(answer):
        error.seconds = min(int(suggested[1]) / 1000, MAX_WAIT_SECONDS)
    elif is_over_quota:
        error.seconds = OVER_QUOTA_SECONDS
    return error


def error_text(error: Exception, secret: str = "") -> str:
    """Return an error's own words as one short line, without the secret."""
    text = str(getattr(error, "strerror", None) or error)
    text = text.replace(secret, "…") if secret else text
    if text.startswith(("b'", 'b"')):
        text = text[2:-1]
    return "".join(filter(str.isprintable, text[:200])).rstrip(". ")
