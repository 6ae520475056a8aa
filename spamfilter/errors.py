"""Errors meant for people. Each message names the cause and the remedy."""


class SpamFilterError(Exception):
    """Something went wrong that the user can put right."""


class StoreError(SpamFilterError):
    """The store is missing, locked, damaged, full or out of reach."""


class NotFoundError(SpamFilterError):
    """The account, message or action does not exist."""


class BusyError(SpamFilterError):
    """Another process is running the same job."""
