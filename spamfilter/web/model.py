"""The Model page."""

from flask import Blueprint, render_template

blueprint = Blueprint("model", __name__)


@blueprint.get("/model")
def page() -> str:
    return render_template("error.html", title="Model", sentence="")
