"""Each benchmark runs to its end on a little made-up mail. Its figures mean nothing here."""

import subprocess
import sys

import pytest

from benchmarks.common import ALL, CHECKOUT, MISSED_TARGET
from benchmarks.data import CorpusFile, pack
from tests.support.made_up import message

TINY = {
    "accuracy": "--warm-up 20 spamassassin",
    "few_labels": "--draws 1 --more 5 spamassassin sms",
    "untidy": "--draws 1 --labels 36 spamassassin",
    "modern": "--draws 1 --scale 0.01 --no-rspamd",
    "season": "--draws 1 --weeks 1",
    "speed": "--rounds 1 --times 2",
    "parsing": "--rounds 1",
    "reclassify": "--messages 60 --labelled 30 --growth 100 --runs 1",
    "inbox": "--messages 60 --requests 2 --labels 1",
    "spamd": "--learn 20 --messages 10 --clients 2 --others",
    "hostile": "--megabytes 0.05 --only ligatures",
    "large_mbox": "--megabytes 0.05",
    "senders": "--rules 20 --correspondents 20 --rounds 1",
    "impersonation": "--draws 1 --scale 0.5",
    "site": "--small 10 --own 4 spamassassin",
    "nightly": "--accounts 2 --messages 12",
    "ablation": "--no-start-up spamassassin",
}


@pytest.fixture(scope="module")
def made_up_data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    mail = [(label, number) for number in range(21) for label in ("ham", "spam")]
    files = [CorpusFile(f"{label}/{number}", message(label, number)) for label, number in mail]
    files.append(CorpusFile("ham/mislabelled", message("spam", 99)))  # so no filter is perfect
    files.append(CorpusFile("spam/mislabelled", message("ham", 99)))
    (folder / "spamassassin.tar.xz").write_bytes(pack({"spamassassin": files}))
    kinds = ["people", "notices-a", "letters-shops", "spam-varied", "spam-campaigns"]
    files = [
        CorpusFile(f"{kind}/{n}", message("spam" if "spam" in kind else "ham", 100 * place + n))
        for place, kind in enumerate(kinds)
        for n in range(16)
    ]
    (folder / "modern.tar.xz").write_bytes(pack({"modern": files}))
    texts = (f"{label}\t{message(label, n).decode().splitlines()[-1]}\n" for label, n in mail)
    (folder / "SMSSpamCollection").write_text("".join(texts))
    return folder


@pytest.mark.parametrize("name", ALL)
def test_a_benchmark_prints_its_table(name, made_up_data, need_program, monkeypatch):
    for program in ("bogofilter", "time", "spamc"):
        need_program(program)
    monkeypatch.setenv("SPAMFILTER_BENCH_DATA", str(made_up_data))

    command = [sys.executable, "-m", f"benchmarks.{name}", *TINY[name].split()]
    ended = subprocess.run(command, cwd=CHECKOUT, capture_output=True, text=True)

    assert ended.returncode in (0, MISSED_TARGET), ended.stderr
    assert "--- |\n| " in ended.stdout
