"""The log's line for each delivery and sign-in. deploy/fail2ban reads them, so their form stays."""

import logging
import re

log = logging.getLogger("spamfilter.activity")

MAX_VALUE_LENGTH = 200

_UNSAFE = re.compile(r"[^!#-<>-~]")  # no space, quote or =, so a value cannot pose as more fields


def start_logging() -> None:
    """Send warnings and these lines to standard error."""
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    log.setLevel(logging.INFO)


def log_event(event: str, level: int = logging.INFO, **fields: object) -> None:
    """Log an event on one line, with its fields as name=value. An empty value is a dash."""
    if log.isEnabledFor(level):
        texts = {name: str(value or "-")[:MAX_VALUE_LENGTH] for name, value in fields.items()}
        pairs = (f"{name}={_UNSAFE.sub('?', text)}" for name, text in texts.items())
        log.log(level, "spamfilter %s %s", event, " ".join(pairs))
