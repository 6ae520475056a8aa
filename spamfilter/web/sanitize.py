"""A sender's HTML, made fit to show: nothing runs, nothing loads, and links name their host."""

import re
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

import nh3

from spamfilter.formatting import strip_bidi
from spamfilter.mail.domains import ascii_domain
from spamfilter.mail.html.text import Link
from spamfilter.web.grids import mark_grids
from spamfilter.web.legibility import keep_legible
from spamfilter.web.pictures import Pictures

_TAGS = """a abbr address b bdi bdo big blockquote br caption center cite code col colgroup dd del
    div dl dt em font h1 h2 h3 h4 h5 h6 hr i img ins li ol p pre q s small span strike strong sub
    sup table tbody td tfoot th thead tr tt u ul"""
_ATTRIBUTES = """align bgcolor border cellpadding cellspacing color colspan dir face height rowspan
    size style valign width"""
# None of these can place, clip or fade an element, so none can cover a link's host.
_STYLES = """background background-color border border-bottom border-collapse border-color
    border-left border-radius border-right border-top color display font font-family font-size
    font-style font-weight height line-height margin margin-bottom margin-left margin-right
    margin-top max-width padding padding-bottom padding-left padding-right padding-top text-align
    text-decoration text-transform vertical-align white-space width"""
# An address in CSS takes a function, whose name escapes can disguise. Only colours need one.
_MAY_FETCH = re.compile(r"\\|(?<!rgb)(?<!rgba)(?<!hsl)(?<!hsla)\(", re.IGNORECASE)
# nh3 parses as if scripts ran, to which all in <noscript> is text. Of an unknown tag it keeps the
# content as markup, which is what a mail program shows.
_NOSCRIPT = re.compile(r"(?:(?<=<)|(?<=</))noscript", re.IGNORECASE)
_SPACER = re.compile(r"\d(?:px)?")  # the width or height of a picture that shows nothing
_HOST = re.compile(r"[a-z0-9._-]+|[0-9a-f:]+")


class Target(NamedTuple):
    """A link's address, and the host or recipient to show beside it."""

    url: str
    host: str


def hosts_of(links: list[Link]) -> list[str]:
    """Return the distinct hosts that links lead to."""
    return list(dict.fromkeys(target.host for link in links if (target := target_of(link.url))))


def target_of(address: str) -> Target | None:
    """Return where a link leads, rebuilt around its host so that no browser reads another."""
    try:
        parts = urlsplit(address.strip().replace("\\", "/"))
        if parts.scheme == "mailto":
            recipient = strip_bidi(unquote(parts.path))
            return Target(f"mailto:{parts.path}", recipient) if recipient else None
        host, port = ascii_domain(unquote(parts.hostname or "").lower()), parts.port
    except ValueError:
        return None
    if parts.scheme not in ("http", "https") or not _HOST.fullmatch(host):
        return None
    host = f"[{host}]" if ":" in host else host
    return Target(parts._replace(netloc=f"{host}:{port}" if port else host).geturl(), host)


def cleaned(html: str, pictures: Pictures | None = None) -> str:
    """Return HTML that is safe to show. Give it `Message.html`, whose nesting is limited."""
    from selectolax.lexbor import LexborHTMLParser

    safe = nh3.clean(
        _NOSCRIPT.sub("x-noscript", html),
        tags=set(_TAGS.split()),
        clean_content_tags={"script", "style", "title", "iframe", "noembed", "noframes"},
        attributes={"*": set(_ATTRIBUTES.split()), "a": {"href"}, "img": {"alt", "src"}},
        attribute_filter=_attribute,
        filter_style_properties=set(_STYLES.split()),
        url_schemes={"http", "https", "mailto", "cid", "data"},  # each address is rebuilt below
        set_tag_attribute_values={"a": {"target": "_blank"}},
    )
    tree = LexborHTMLParser(f"<!doctype html><body>{safe}")
    if tree.body is None:
        return ""
    mark_grids(tree.body)  # before pictures become text
    for picture in tree.css("img"):
        if address := pictures and pictures.address(picture.attrs.get("src") or ""):
            picture.attrs["src"] = address
        elif any(_SPACER.fullmatch(picture.attrs.get(side) or "") for side in ("width", "height")):
            picture.decompose()
        else:
            placeholder = tree.create_node("span")
            placeholder.attrs["class"] = "picture"
            placeholder.insert_child(f"[{picture.attrs.get('alt') or 'Picture'}]")
            picture.replace_with(placeholder)
    for link in tree.css("a[href]"):
        if target := target_of(link.attrs["href"] or ""):
            link.attrs["href"], link.attrs["data-host"] = target
        else:
            del link.attrs["href"]
    keep_legible(tree.body)
    return tree.body.inner_html or ""


def _attribute(tag: str, name: str, value: str) -> str:
    if name == "style":
        return ";".join(rule for rule in value.split(";") if not _MAY_FETCH.search(rule))
    return value
