"""The web door: the pages and the JSON API.

A view runs only for a signed-in account, which is `g.account`; `g.store` is the store.
Each module in `views` has a blueprint, which is found by itself.
"""

import mimetypes
from importlib import import_module
from importlib.resources import files
from pkgutil import iter_modules

from flask import Flask, g
from flask_wtf import CSRFProtect

from spamfilter.app.accounts.accounts import Store
from spamfilter.app.upkeep.jobs import Jobs
from spamfilter.web import errors, filters, first_steps, proxy, repeats, security, time_zone, views
from spamfilter.web.auth import sessions, sign_in
from spamfilter.web.auth.throttle import Throttle


def create_app(store: Store) -> Flask:
    """Return the web app. It starts no thread until a request asks for a job."""
    # Python takes these types from Windows' registry, where they are often wrong.
    for kind, suffix in ("text/javascript", ".js"), ("text/css", ".css"), ("image/svg+xml", ".svg"):
        mimetypes.add_type(kind, suffix)
    app = Flask(__name__, template_folder=str(files("spamfilter.templates")))
    app.jinja_env.trim_blocks = app.jinja_env.lstrip_blocks = True
    app.url_map.converters["int"] = security.StoreId
    app.extensions["jobs"] = Jobs()
    app.extensions["throttle"] = Throttle()
    app.wsgi_app = proxy.behind_proxy(app.wsgi_app, store.config)  # type: ignore[assignment]
    sessions.install(app, store.config)
    errors.install(app)

    app.before_request(lambda: setattr(g, "store", store))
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

    pages = (import_module(f"{views.__name__}.{m.name}") for m in iter_modules(views.__path__))
    for module in (sign_in, filters, first_steps, time_zone, *pages):
        app.register_blueprint(module.blueprint)
    return app
