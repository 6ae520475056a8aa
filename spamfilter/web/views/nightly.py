"""The nightly report, and the warning of a bad night that every page shows."""

from flask import Blueprint, g, render_template, session, url_for

from spamfilter.app.nightly.report import build_report
from spamfilter.app.upkeep import nights

blueprint = Blueprint("nightly", __name__)


@blueprint.get("/nightly")
@blueprint.get("/nightly/<int:night_id>")
def page(night_id: int | None = None) -> str:
    """Show the report of a night, by default the latest."""
    report = build_report(g.account, night_id)
    told = session.pop("told", None)
    if told and told["undo"]:
        told["undo"]["next"] = url_for("nightly.page", night_id=night_id)
    at = g.store.config.nightly_at
    return render_template("nightly/page.html", report=report, told=told, at=at)


@blueprint.app_template_global()
def night_trouble() -> nights.NightlyAlert | None:
    """Return the warning about the nightly job that every page shows, if there is one."""
    return nights.alert(g.account, scheduled=g.store.config.nightly_at is not None)
