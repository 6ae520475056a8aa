"""Starting a retrain in the background, and following it."""

from dataclasses import asdict
from typing import Any

from flask import Blueprint, Flask, current_app, g, redirect, url_for
from flask.typing import ResponseReturnValue

from spamfilter.app.upkeep.jobs import Jobs
from spamfilter.web.context import wants_json

blueprint = Blueprint("jobs", __name__)


def of(app: Flask = current_app) -> Jobs:
    """Return the app's background work."""
    jobs: Jobs = app.extensions["jobs"]
    return jobs


@blueprint.get("/jobs")
def status() -> dict[str, Any]:
    """Say how the account's background work stands."""
    return asdict(of().status(g.account))


@blueprint.post("/retrain")
def retrain() -> ResponseReturnValue:
    """Start a retrain."""
    of().retrain(g.account)
    return (status(), 202) if wants_json() else redirect(url_for("model.page"), 303)
