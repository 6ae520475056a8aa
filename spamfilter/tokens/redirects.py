"""The address inside a redirector's or a mail gateway's link. Nothing is fetched."""

import re
from urllib.parse import unquote

from spamfilter.mail.encodings import decode_base64

_MAX_HOPS = 3
_TARGET = re.compile(
    r"""(?P<plain> https?:// [^&]+ | (?<==)//[^&]+ )
      | (?P<escaped> https?(?::|%(?:25){0,2}3a)%(?:25){0,2}2f [^&]+ )
      | (?<=[?&]u=) (?P<proofpoint> https?-3a__ [^&]+ )
      | (?P<base64> (?-i:aHR0c[HD]) [\w+/%-]+ )  # "http" in base64
      | (?: ^/amp/(?:s/)? | [?&](?:domain|url|q|u)=(?=www\.) | [?&]domain= )
        (?P<bare> [\w-]+\.[^&]+ )
    """,
    re.IGNORECASE | re.VERBOSE,
)
_SIGN = re.compile(r"http|=//|ahr0c|/amp/|domain=|=www")  # far quicker than the whole pattern
_FROM_PROOFPOINT = str.maketrans("-_", "%/")
_FROM_URL_SAFE = str.maketrans("-_", "+/")


def redirect_targets(path: str) -> list[str]:
    """Return the address in a link's path or query, then the one inside that, and so on."""
    targets: list[str] = []
    while len(targets) < _MAX_HOPS and (target := _target(path)):
        targets.append(target)
        path = target[len("https:/") :]
    return targets


def _target(path: str) -> str:
    if not _SIGN.search(path.lower()) or not (found := _TARGET.search(path)):
        return ""
    if found["plain"]:
        return found["plain"].partition("__;")[0]  # where Proofpoint's third format ends it
    if found["bare"]:
        return f"//{unquote(found['bare'])}"
    if found["base64"]:
        encoded = unquote(found["base64"]).translate(_FROM_URL_SAFE)
        return decode_base64(encoded.encode()).decode("ascii", "ignore")
    target = found["escaped"] or found["proofpoint"].translate(_FROM_PROOFPOINT)
    for _ in range(3):  # each wrapper around it has escaped it once more
        if "://" not in target[:8]:
            target = unquote(target)
    return target
