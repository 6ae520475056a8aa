"""Train, classify and fetch pages with the installed command, as a new user would."""

import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from urllib.request import HTTPCookieProcessor, ProxyHandler, build_opener

COMMAND = Path(sys.executable).with_name("spamfilter")
WORDS = {"spam": "claim your cash prize winner", "ham": "minutes of the garden meeting"}


def run(*arguments, text=None):
    command = [COMMAND, *arguments]
    return subprocess.run(command, input=text, text=True, check=True, stdout=subprocess.PIPE).stdout


with tempfile.TemporaryDirectory() as corpus:
    for label, words in WORDS.items():
        Path(corpus, label).mkdir()
        for number in range(40):
            Path(corpus, label, f"{number}.eml").write_text(f"Subject: {words}\n\n{words} {number}")
    run("train", corpus)

for label, words in WORDS.items():
    result = json.loads(run("classify", "--json", "-", text=f"Subject: {words}\n\n{words}"))
    assert result["verdict"] == label, result

# These read the data files that ship in the package.
assert "spamassassin" in run("corpus", "list")
assert json.loads(run("gaussian", "--predict", "30,87000", "--json"))["posteriors"]

with subprocess.Popen([COMMAND, "serve", "--port", "0"], stdout=subprocess.PIPE, text=True) as web:
    try:
        address, link = (re.search(r"http\S+", web.stdout.readline())[0] for _ in range(2))
        browser = build_opener(ProxyHandler({}), HTTPCookieProcessor())
        assert b"Unsure" in browser.open(link, timeout=60).read()
        assert browser.open(f"{address}static/app.css", timeout=60).status == 200
    finally:
        web.terminate()
