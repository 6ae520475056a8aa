"""/metrics, for Prometheus. Every server counts in the store, so this one address covers all."""

import hmac
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from ipaddress import ip_address
from urllib.parse import urlsplit

from flask import Blueprint, Response, g, request
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from prometheus_client.core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    HistogramMetricFamily,
    Metric,
)
from prometheus_client.registry import Collector
from werkzeug.datastructures import WWWAuthenticate
from werkzeug.exceptions import Unauthorized

from spamfilter.app import operators
from spamfilter.app.delivery.recorder import LATENCY_BUCKETS_MS, UNCHECKED
from spamfilter.terms import Verdict, now
from spamfilter.web.auth.sign_in import public

blueprint = Blueprint("metrics", __name__)

DOORS = ("spamd", "milter", "imap")
PROXY_HEADERS = ("Forwarded", "X-Forwarded-For", "X-Forwarded-Proto", "X-Real-IP", "Via")


@blueprint.get("/metrics")
@public
def metrics() -> Response:
    """Answer this machine, and anybody who sends `metrics_token`."""
    if not (_is_local() or _has_token()):
        raise Unauthorized(
            "Beyond loopback, set metrics_token and send it as `Authorization: Bearer TOKEN`.",
            www_authenticate=WWWAuthenticate("bearer"),
        )
    return Response(generate_latest(_SiteCollector()), content_type=CONTENT_TYPE_PLAIN_0_0_4)


def _is_local() -> bool:
    """Return whether the request came over loopback, and not by way of a proxy there."""
    host = urlsplit(f"//{request.host}").hostname or ""
    is_direct = not any(name in request.headers for name in PROXY_HEADERS)
    try:
        is_local_name = host == "localhost" or ip_address(host).is_loopback
        return is_direct and is_local_name and ip_address(request.remote_addr or "").is_loopback
    except ValueError:
        return False


def _has_token() -> bool:
    wanted, sent = g.store.config.metrics_token, request.authorization
    token = sent.token if sent and sent.type == "bearer" else None
    return bool(wanted and token and hmac.compare_digest(token.encode(), wanted.encode()))


class _SiteCollector(Collector):
    def collect(self) -> Iterator[Metric]:
        yield from _of_deliveries()
        states = [state for state in operators.account_states(g.store) if not state.is_disabled]
        yield _age(
            "nightly",
            "a nightly run last succeeded, for the account that has waited longest",
            [state.good_night_at or state.created_at for state in states],
        )
        yield _age(
            "sync",
            "an IMAP sync last succeeded, for the mailbox that has waited longest",
            [state.synced_at for state in states if state.synced_at],
        )
        failing = GaugeMetricFamily(
            "spamfilter_failing_accounts", "Accounts whose last such task failed.", labels=["task"]
        )
        failing.add_metric(["nightly"], sum(bool(state.night_error) for state in states))
        failing.add_metric(["sync"], sum(bool(state.sync_error) for state in states))
        failing.add_metric(["digest"], sum(bool(state.digest_error) for state in states))
        yield failing


def _of_deliveries() -> Iterable[Metric]:
    counts = operators.delivery_counts(g.store)
    verdicts = CounterMetricFamily(
        "spamfilter_verdicts", "Deliveries that got a verdict.", labels=["door", "verdict"]
    )
    unchecked = CounterMetricFamily(
        "spamfilter_passed_on_fault", "Mail that passed through unchecked.", labels=["door"]
    )
    latency = HistogramMetricFamily(
        "spamfilter_delivery_seconds", "From a whole message to its verdict.", labels=["door"]
    )
    for door in DOORS:  # Prometheus sees a first increase only if a door was listed before.
        its = [count for count in counts if count.door == door]
        for verdict in Verdict:
            verdicts.add_metric(
                [door, verdict], sum(c.deliveries for c in its if c.outcome == verdict)
            )
        unchecked.add_metric([door], sum(c.deliveries for c in its if c.outcome == UNCHECKED))
        buckets = [
            (str(ms / 1000), sum(c.deliveries for c in its if c.within_ms <= ms))
            for ms in LATENCY_BUCKETS_MS
        ]
        buckets.append(("+Inf", sum(c.deliveries for c in its)))
        latency.add_metric([door], buckets, sum(c.seconds for c in its))
    newest = sorted(count.last_at for count in counts)[-1:]
    return verdicts, unchecked, latency, _age("delivery", "any door last had a delivery", newest)


def _age(name: str, since: str, times: Sequence[datetime]) -> Metric:
    """Return a gauge of the oldest time's age. With no times, it has no value."""
    age = (now() - min(times)).total_seconds() if times else None
    return GaugeMetricFamily(f"spamfilter_last_{name}_age_seconds", f"Seconds since {since}.", age)
