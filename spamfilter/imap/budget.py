"""How much a mailbox may download in 24 hours. Gmail suspends IMAP past 2,500 MB."""

import math
from datetime import timedelta

from spamfilter.config import Config
from spamfilter.terms import now

FIRST_SYNC_SHARE = 0.8  # The rest of the budget is kept for new mail.


class Budget:
    """A daily limit, and the bytes that were downloaded in each hour of the last day."""

    def __init__(self, config: Config, by_hour: dict[str, int]) -> None:
        self.limit = config.imap_daily_megabytes * 2**20 or math.inf
        oldest = _hour(timedelta(days=1))
        self.by_hour = {hour: size for hour, size in by_hour.items() if hour >= oldest}

    def spend(self, size: int) -> None:
        """Count a download."""
        self.by_hour[_hour()] = self.by_hour.get(_hour(), 0) + size

    def allows(self, size: int, *, first_sync: bool) -> bool:
        """Return whether that many more bytes may be downloaded now."""
        limit = self.limit * (FIRST_SYNC_SHARE if first_sync else 1)
        return sum(self.by_hour.values()) + size <= limit

    def is_beyond(self, size: int) -> bool:
        """Return whether a message is too large ever to be sure of room."""
        return size > self.limit / 2


def plan_note(config: Config, size: int) -> str:
    """Return what the budget means for a first sync of that many bytes."""
    if not (megabytes := config.imap_daily_megabytes):
        return ""
    days = math.ceil(size / 2**20 / megabytes / FIRST_SYNC_SHARE)
    outcome = f"takes about {days} days, newest mail first" if days > 1 else "fits into one day"
    return f"The daily budget for downloads is {megabytes:,g} MB, so the first sync {outcome}."


def _hour(ago: timedelta = timedelta()) -> str:
    return f"{now() - ago:%Y-%m-%dT%H}"
