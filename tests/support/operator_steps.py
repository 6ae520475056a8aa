import re
from email import message_from_bytes, policy

from selectolax.lexbor import LexborHTMLParser

from spamfilter.app.delivery.recorder import DeliveryEvent, save_deliveries
from spamfilter.app.delivery.service import Destination
from spamfilter.app.delivery.verdict import deliver
from spamfilter.terms import now


def delivered(account, raw, at=None, *, is_fallback=False):
    """Record a delivery as spamd does."""
    copy = deliver(Destination(account, is_fallback), raw)
    copy = copy.addressed(
        "nobody@firm.example" if is_fallback else account.name, copy.stamp.verdict
    )
    save_deliveries(account.database, [DeliveryEvent("spamd", at or now(), 0.02, [copy])])
    return copy


def submit(client, url, **fields):
    """Open a page, and send its first form as a browser would."""
    form = LexborHTMLParser(client.get(url).text).css_first("form[method=post]")
    hidden = {n.attrs["name"]: n.attrs["value"] for n in form.css("input[type=hidden]")}
    return client.post(form.attrs["action"], data=hidden | fields)


def text_of(envelope):
    return (
        message_from_bytes(envelope.content, policy=policy.default)
        .get_body(["plain"])
        .get_content()
    )


def links_in(envelope):
    """(name, path) of each link of a digest."""
    return re.findall(r"(?m)^([\w ]+): http://spam.firm.example(/digest\S+)", text_of(envelope))


def traces_in(home, word=b"zzsecret"):
    return [file.name for file in home.iterdir() if word in file.read_bytes()]
