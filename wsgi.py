"""The web app for a WSGI server, such as `waitress-serve wsgi:app`. It starts no scheduler."""

from spamfilter.app.accounts.accounts import Store
from spamfilter.app.activity import start_logging
from spamfilter.web import create_app

start_logging()
store = Store.open()
app = create_app(store)
store.close()  # a server may fork now; each process opens connections of its own when needed
