"""The web door: the pages and the JSON API.

A view runs only for a signed-in account, which is `g.account`; `g.store` is the store.
"""

from importlib.resources import files

from flask import Flask
from flask_wtf import CSRFProtect

from spamfilter.app.accounts.accounts import Store
from spamfilter.app.upkeep.jobs import Jobs
from spamfilter.web import errors, filters, first_steps, proxy, repeats, security
from spamfilter.web.auth import sessions, sign_in
from spamfilter.web.views import (
    account,
    add,
    api,
    deliveries,
    digest,
    explainers,
    gaussian,
    health,
    history,
    inbox,
    jobs,
    mailboxes,
    metrics,
    model,
    nightly,
    operator,
    originals,
    senders,
    settings,
)

BLUEPRINTS = [
    health.blueprint,
    metrics.blueprint,
    digest.blueprint,
    sign_in.blueprint,
    filters.blueprint,
    first_steps.blueprint,
    inbox.blueprint,
    originals.blueprint,
    add.blueprint,
    mailboxes.blueprint,
    senders.blueprint,
    history.blueprint,
    deliveries.blueprint,
    jobs.blueprint,
    model.blueprint,
    nightly.blueprint,
    gaussian.blueprint,
    explainers.blueprint,
    settings.blueprint,
    account.blueprint,
    operator.blueprint,
    api.blueprint,
]


def create_app(store: Store) -> Flask:
    """Return the web app. It starts no thread until a request asks for a job."""
    app = Flask(__name__, template_folder=str(files("spamfilter.templates")))
    app.jinja_env.trim_blocks = app.jinja_env.lstrip_blocks = True
    app.url_map.converters["int"] = security.StoreId
    app.extensions["store"] = store
    app.extensions["jobs"] = Jobs()
    app.wsgi_app = proxy.behind_proxy(app.wsgi_app, store.config)  # type: ignore[assignment]
    sessions.install(app, store.config)
    errors.install(app)

    # The checks run in this order so that no body is read before its sender has signed in.
    app.before_request(security.check_host)
    app.before_request(sign_in.require_account)
    app.before_request(security.limit_size)
    # A form's token lasts as long as its session. A proxy may hide the host that Referer names.
    app.config.update(WTF_CSRF_TIME_LIMIT=None, WTF_CSRF_SSL_STRICT=False)
    app.config["WTF_CSRF_CHECK_DEFAULT"] = False
    CSRFProtect(app)
    app.before_request(security.check_csrf)
    app.after_request(security.add_headers)
    repeats.install(app)

    for blueprint in BLUEPRINTS:
        app.register_blueprint(blueprint)
    return app
