"""The Model page: what the filter has learned, and how well it has done."""

from flask import Blueprint, g, render_template, request

from spamfilter.app.model import track_record, weights
from spamfilter.app.model.check import account_stats
from spamfilter.app.model.verdicts import labels_needed
from spamfilter.web import accuracy_chart
from spamfilter.web.views import jobs

blueprint = Blueprint("model", __name__)


@blueprint.get("/model")
def page() -> str:
    """Show the Model page."""
    job = jobs.of().status(g.account)  # first, so that no figure is older than it
    stats, words_only = account_stats(g.account), request.args.get("tokens") != "all"
    return render_template(
        "model/page.html",
        job=job,
        stats=stats,
        labels_needed=labels_needed(stats.spam, stats.ham),
        last_retrained=track_record.last_retrained(g.account),
        record=accuracy_chart.total_and_bars(track_record.outcomes(g.account)),
        telling=weights.top_tokens(g.account, words_only=words_only),
        words_only=words_only,
    )


@blueprint.get("/model/look-up")
def look_up() -> str:
    """Show what the model makes of some words."""
    query = request.args.get("q", "").strip()
    return render_template(
        "model/look_up.html",
        query=query,
        found=weights.look_up(g.account, query),
        stats=account_stats(g.account),
    )
