"""A restore while spamd, the milter and serve, with its IMAP watcher, run as real processes."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from urllib.request import ProxyHandler, Request, build_opener

from spamfilter.app.delivery.records import own_deliveries
from tests.support.command_line import run
from tests.support.imap.dovecot import wait_until
from tests.support.imap.steps import label_of, message_id, raw
from tests.support.milter_client import MailServer
from tests.support.spamd_client import PATIENCE, ask, daemon


def test_every_server_follows_a_restore(store, mailbox, person, home, tmp_path, monkeypatch):
    monkeypatch.setenv("SPAMFILTER_WORKERS", "1")
    token = run("account", "token").stdout.strip()
    run("backup", backup := tmp_path / "backup")
    run("senders", "block", "@example.org")  # Only the store that is removed junks this mail.
    store.close()
    with ExitStack() as stack:

        def start(server, *options):
            _, address = stack.enter_context(daemon("--port", 0, *options, server=server))
            return int(address.rpartition(":")[2].strip("/"))

        with ThreadPoolExecutor() as threads:  # Starting them is most of this test's time.
            commands = [("spamd", "--allow-tell"), ("milter",), ("serve",)]
            spamd, milter, web = threads.map(lambda command: start(*command), commands)

        def api(path, data):
            headers = {"Authorization": f"Bearer {token}"}
            request = Request(f"http://127.0.0.1:{web}/api/v1/{path}", data, headers)
            with build_opener(ProxyHandler({})).open(request, timeout=PATIENCE) as answer:
                return json.load(answer)

        def is_junked():
            with MailServer(milter) as postfix:
                return {
                    ask(spamd, "CHECK", raw("ham9")).headers[0].startswith("Spam: True"),
                    b"X-Spam-Flag: YES" in postfix.send(raw("ham9")).added,
                    api("classify", raw("ham9"))["verdict"] == "spam",
                }

        def tell(name):
            return ask(spamd, "TELL", raw(name), "Message-class: spam", "Set: local")

        assert is_junked() == {True} and tell("spam7").headers == ["DidSet: local"]
        for file in home.glob("spamfilter.db*"):
            file.unlink()
        assert " 75 " in tell("spam8").status

        run("restore", backup)

        assert is_junked() == {False} and tell("spam9").headers == ["DidSet: local"]
        api("messages?label=spam", raw("spam10"))
        person.receive("INBOX", raw("ham11"))
        account = store.account()
        wait_until(lambda: message_id(account, "ham11"))
    assert [label_of(account, name) for name in ("spam9", "spam10")] == ["spam"] * 2
    doors = {record.door for record, _ in own_deliveries(account, "", 0, 9)}
    assert (message_id(account, "spam7"), doors) == (None, {"spamd", "milter", "imap"})
    run("check")
