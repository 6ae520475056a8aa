"""The Model page: what the filter has learned, and how well it has done."""

from flask import Blueprint, g, render_template, request

from spamfilter.app.inbox import lists
from spamfilter.app.learning import track_record, weights
from spamfilter.app.learning.stats import account_stats, labels_to_ask_for
from spamfilter.web import accuracy_chart
from spamfilter.web.views import jobs

blueprint = Blueprint("model", __name__)


@blueprint.get("/model")
def page() -> str:
    """Show the Model page."""
    job = jobs.of().status(g.account)  # It is read first, so no figure is older than it.
    stats, words_only = account_stats(g.account), request.args.get("tokens") != "all"
    last, done = track_record.last_retrain(g.account), job.last_retrain
    finished_at = last and last.finished_at and last.finished_at.isoformat()
    if not (finished_at and done and done["finished_at"] == finished_at):
        done = None  # A later retrain has replaced the job's results.
    return render_template(
        "model/page.html",
        job=job,
        stats=stats,
        labels_needed=labels_to_ask_for(g.account),
        last=last,
        done=done,
        changed_rows=lists.rows(g.account, done["changed_ids"]) if done else [],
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
        not_tokens=weights.not_tokens(query),
        stats=account_stats(g.account),
    )
