"""Serving behind a reverse proxy. Forwarded headers count only from a trusted one."""

from collections.abc import Iterable
from ipaddress import ip_address
from urllib.parse import urlsplit
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from werkzeug.middleware.proxy_fix import ProxyFix

from spamfilter.config import Config


def behind_proxy(app: WSGIApplication, config: Config) -> WSGIApplication:
    """Wrap the app so that it follows `public_url` and a trusted proxy's forwarded headers."""
    public = urlsplit(config.public_url or "")

    def at_public_url(environ: WSGIEnvironment, start: StartResponse) -> Iterable[bytes]:
        if public.scheme == "https":
            environ["wsgi.url_scheme"] = "https"
        if public.path and environ.get("SCRIPT_NAME", "") in ("", public.path):
            environ["SCRIPT_NAME"] = public.path
            # Some proxies cut the prefix from the path, and others leave it.
            if f"{environ['PATH_INFO']}/".startswith(f"{public.path}/"):
                environ["PATH_INFO"] = environ["PATH_INFO"].removeprefix(public.path)
        return app(environ, start)

    forwarded = ProxyFix(at_public_url, x_for=1, x_proto=1, x_host=1, x_prefix=1)

    def by_sender(environ: WSGIEnvironment, start: StartResponse) -> Iterable[bytes]:
        trusted = _is_trusted(environ.get("REMOTE_ADDR", ""), config)
        return (forwarded if trusted else at_public_url)(environ, start)

    return by_sender


def _is_trusted(peer: str, config: Config) -> bool:
    try:
        return any(ip_address(peer) in network for network in config.trusted_proxies)
    except ValueError:  # a Unix socket has no address
        return False
