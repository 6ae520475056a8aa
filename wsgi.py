"""For a WSGI server: `waitress-serve --listen 127.0.0.1:8025 wsgi:app`. It starts no scheduler."""

from spamfilter.app.accounts import Store
from spamfilter.web import create_app

store = Store.open()
app = create_app(store)
store.close()  # a server may fork now; each process opens connections of its own when needed
