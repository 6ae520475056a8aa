"""For monitors and container runtimes."""

from flask import Blueprint

from spamfilter.web.context import store
from spamfilter.web.sign_in import public

blueprint = Blueprint("health", __name__)


@blueprint.get("/healthz")
@public
def healthz() -> dict[str, str]:
    store().accounts()  # 503 if the store cannot be read
    return {"status": "ok"}
