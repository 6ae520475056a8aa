import json
import re
import socket
import subprocess
import sys
from urllib.request import HTTPCookieProcessor, ProxyHandler, Request, build_opener

from click.testing import CliRunner

from spamfilter.cli import main


def test_serve_prints_a_link_that_signs_in_and_stops_cleanly():
    command = [sys.executable, "-m", "spamfilter", "serve", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            address, link = (re.search(r"http\S+", server.stdout.readline())[0] for _ in range(2))
            assert address.startswith("http://127.0.0.1:")
            browser = build_opener(ProxyHandler({}), HTTPCookieProcessor())

            def fetch(request):
                with browser.open(request, timeout=60) as answer:
                    return answer.read()

            assert json.loads(fetch(f"{address}healthz")) == {"status": "ok"}
            assert b"the link that" in fetch(address)
            assert b"Sign out" not in fetch(f"{address}account")
            fetch(link)
            assert b"Sign out" in fetch(f"{address}account")

            token = CliRunner().invoke(main, ["account", "token"]).stdout.strip()
            chunks, headers = [b"Subject: a\n\n", b"b"], {"Authorization": f"Bearer {token}"}
            answer = fetch(Request(f"{address}api/v1/explain", iter(chunks), headers))
            assert {"subject:a", "b"} <= {each["token"] for each in json.loads(answer)["tokens"]}
        finally:
            server.terminate()
    assert server.returncode == 0


def test_a_port_in_use_gets_a_sentence():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        command = [sys.executable, "-m", "spamfilter", "serve", f"--port={taken.getsockname()[1]}"]
        result = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert "another with --port" in result.stderr
