"""Debian's Chromium against a live server on loopback.

`page` is signed in as `account` and takes paths: page.goto("/model"). `new_page(**options)` opens
another, with Playwright's context options. `axe(page)` fails on any serious fault of access.
A script error or a breach of the content policy fails the test too.
"""

import threading

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright
from werkzeug.serving import WSGIRequestHandler, make_server

PATIENCE_MS = 60_000
COOKIE = "spamfilter_session"

expect.set_options(timeout=PATIENCE_MS)


class QuietHandler(WSGIRequestHandler):
    timeout = 10  # Chromium opens connections that it never uses

    def log(self, *_):
        pass


# Not for the whole session: while Playwright runs, its thread can start no other event loop.
@pytest.fixture(scope="package")
def browser(need_program):
    program = need_program("chromium")
    only_loopback = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(
            executable_path=program, args=[only_loopback, "--disable-gpu"]
        )
        yield chromium
        chromium.close()


@pytest.fixture
def server(app):
    """The address of `app`, with no slash at its end."""
    listening = make_server("127.0.0.1", 0, app, threaded=True, request_handler=QuietHandler)
    listening.daemon_threads = False  # so that every request ends before the store closes
    thread = threading.Thread(target=listening.serve_forever, args=(0.02,))
    thread.start()
    yield f"http://127.0.0.1:{listening.port}"
    listening.shutdown()
    thread.join()


@pytest.fixture
def new_page(browser, server, client_for, account):
    contexts, faults = [], []

    def note_breach(message):
        if "Content Security Policy" in message.text:
            faults.append(message.text)

    def open_page(signed_in=True, **options):
        context = browser.new_context(base_url=server, **options)
        context.set_default_timeout(PATIENCE_MS)
        contexts.append(context)
        if signed_in:
            cookie = client_for(account).get_cookie(COOKIE).value
            context.add_cookies([{"name": COOKIE, "value": cookie, "url": server}])
        opened = context.new_page()
        opened.on("pageerror", lambda error: faults.append(error.stack or error.message))
        opened.on("console", note_breach)
        return opened

    yield open_page
    for context in contexts:
        context.close()
    assert faults == []


@pytest.fixture
def page(new_page):
    return new_page()


@pytest.fixture(scope="package")
def axe():
    checker = Axe()

    def check(page):
        # A frame holds a sender's HTML, in which no script runs, not even axe.
        options = {"resultTypes": ["violations"], "iframes": False, "preload": False}
        options["rules"] = {"region": {"enabled": False}}  # slow, and never serious
        serious = [
            (page.url, fault["id"], node["html"], node["failureSummary"])
            for fault in checker.run(page, options=options).response["violations"]
            if fault["impact"] in ("serious", "critical")
            for node in fault["nodes"]
        ]
        assert serious == []

    return check
