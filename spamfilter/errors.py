"""Errors meant for people. Each message names the cause and the remedy."""

import traceback


class SpamFilterError(Exception):
    """Something went wrong that the user can put right."""


class StoreError(SpamFilterError):
    """The store is missing, locked, damaged, full or out of reach."""


class NotFoundError(SpamFilterError):
    """The account, message or action does not exist."""


class BusyError(SpamFilterError):
    """Another process is running the same job."""


class Cancelled(BaseException):
    """Ends background work between two transactions, as Ctrl-C does a command."""


def for_log(fault: BaseException) -> str:
    """An unforeseen error's own text may quote mail or a secret, so it gives its kind and place."""
    if isinstance(fault, SpamFilterError):
        return str(fault)
    place = "".join(traceback.format_tb(fault.__traceback__)).rstrip()
    return f"An unforeseen {type(fault).__name__} came from:\n{place}"
