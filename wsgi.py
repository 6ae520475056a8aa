"""The web app for a WSGI server, such as `waitress-serve wsgi:app`. It starts no scheduler."""

from spamfilter.app.accounts import Store
from spamfilter.web import create_app

store = Store.open()
app = create_app(store)
store.close()  # a server may fork now; each process opens connections of its own when needed
