"""The main job from end to end, on the SpamAssassin public corpus."""

import os

import pytest

from spamfilter.terms import Engine
from tests.support.command_line import run, run_apart, run_json


@pytest.fixture
def mail(unpacked):
    """(label, file) pairs in arrival order."""
    folder = unpacked("spamassassin") / "spamassassin"
    lines = (folder / "index").read_text().splitlines()
    return [(label, folder / name) for label, name in map(str.split, lines)]


def in_folders(root, mail):
    for label, file in mail:
        (root / label).mkdir(parents=True, exist_ok=True)
        os.link(file, root / label / file.name)
    return root


def share_right(folder, engine):
    results = run_json("classify", folder, "--engine", engine)
    right = [(r["score"] > 0) == r["source"].startswith(f"{folder}/spam/") for r in results]
    return sum(right) / len(right)


def scores(folder):
    return [r["score"] for name in Engine for r in run_json("classify", folder, "--engine", name)]


def test_an_eighth_of_the_corpus_sorts_another(mail, tmp_path):
    known, new = in_folders(tmp_path / "a", mail[::8]), in_folders(tmp_path / "b", mail[1::8])
    probes = in_folders(tmp_path / "probes", mail[1::200])

    run_apart("train", "--ham", known / "ham", "--spam", known / "spam")
    straight_after = scores(probes)
    run("import", new)
    run("nightly")

    run("check")
    assert run_json("reclassify") == [{"rescored": 1512, "changed": 0}]
    assert scores(probes) == straight_after
    assert share_right(new, "adaptive") >= 0.97
    assert share_right(new, "multinomial") >= 0.90


def test_mistakes_leave_no_trace(mail, tmp_path, monkeypatch):
    known, probes = mail[::60], in_folders(tmp_path / "probes", mail[1::400])
    corpus = in_folders(tmp_path / "corpus", known)
    run("train", corpus)
    clean = scores(probes)
    a_ham = next((probes / "ham").iterdir())

    run("train", "--spam", a_ham)
    assert scores(probes) != clean
    run("forget", a_ham)
    assert scores(probes) == clean

    monkeypatch.setenv("SPAMFILTER_HOME", str(tmp_path / "untidy"))
    for _, file in known[::12]:
        run("train", "--spam", file)
    run("train", "--spam", corpus / "ham", "--spam", a_ham)
    run("forget", *(file for _, file in known[::12]))  # as no folder replaces a single label
    run("train", "--ham", corpus / "ham", "--spam", corpus / "spam")
    run("train", "--spam", corpus / "spam")
    run("delete", a_ham)
    run("retrain")
    assert scores(probes) == pytest.approx(clean, abs=1e-9)
