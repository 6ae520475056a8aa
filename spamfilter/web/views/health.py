"""The health check for monitors and container runtimes."""

from flask import Blueprint

from spamfilter.web.auth.sign_in import public
from spamfilter.web.context import store

blueprint = Blueprint("health", __name__)


@blueprint.get("/healthz")
@public
def healthz() -> dict[str, str]:
    """Report that the store can be read."""
    store().accounts()  # 503 if the store cannot be read
    return {"status": "ok"}
