"""The health check for monitors and container runtimes."""

from flask import Blueprint, g

from spamfilter.web.auth.sign_in import public

blueprint = Blueprint("health", __name__)


@blueprint.get("/healthz")
@public
def healthz() -> dict[str, str]:
    """Report that the store can be read."""
    g.store.accounts()  # 503 if the store cannot be read
    return {"status": "ok"}
