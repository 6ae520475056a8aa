import csv
import errno
import mailbox
import random
import re
from contextlib import closing

import pytest
import sqlalchemy as sa

from spamfilter.app.backup import exports
from spamfilter.app.messages.add import add_mail
from spamfilter.errors import SpamFilterError
from spamfilter.importers import Mail
from spamfilter.store import messages
from tests.support.made_up import message
from tests.support.steps import scores

SEPARATOR = b"From a@example.org Mon Mar  2 09:00:00 2026\n"
STARTS = [
    b"",
    b"\n",
    b"From: a@example.org\n\n",
    b"Subject: hi\n",
    SEPARATOR,
    b"\xef\xbb\xbfTo: b\n\n",
]
LINES = [SEPARATOR, b"From here\n", b">From there\n", b"\n", b"Subject: x\n", b"\x00\xff", b"end"]
FORMULAS = ["=1+1", "+1", "-2+3", "@SUM(A1)", "＝1", "a;=1+1", 'a;"=1+1', "\ufeff=1"]


def labels(account):
    with account.read() as tx:
        return {found.identity: found.label for found in messages.labelled(tx)}


def table(file, **options):
    with file.open(encoding="utf-8-sig", newline="") as stream:
        return list(csv.reader(stream, **options))


def awkward_mail():
    rng = random.Random(1)
    for number in range(150):
        lines = [rng.choice(STARTS), b"body %d\n" % number, *rng.choices(LINES, k=4)]
        raw = b"".join(lines).replace(b"\n", rng.choice([b"\n", b"\r\n"]))
        yield Mail("awkward", raw, rng.choice(["spam", "ham"]))


@pytest.mark.parametrize("form", ["mbox", "corpus"])
def test_exported_mail_trains_back_the_same(store, account, form, tmp_path, cli):
    add_mail(account, [Mail("unlabelled", message("ham", 99), None)])
    copy, folder = store.add_account("copy"), tmp_path / "out"
    assert "Wrote 24 labelled messages" in cli("export", form, folder).stdout
    assert cli("--account", "copy", "train", folder).exit_code == 0
    assert (labels(copy), scores(copy)) == (labels(account), scores(account))
    assert not any(path.stat().st_mode & 0o077 for path in [folder, *folder.rglob("*")])

    add_mail(account, awkward_mail())
    cli("export", form, tmp_path / "more")
    cli("--account", "copy", "train", tmp_path / "more")
    assert labels(copy) == labels(account)


def test_verdicts_and_words_are_those_of_the_store(store, account, tmp_path, cli):
    add_mail(account, [Mail("unlabelled", message("spam", 99, "unlearned"), None)])
    add_mail(store.add_account("other"), [Mail("theirs", message("ham", 98), "ham")])
    cli("export", "verdicts", tmp_path / "verdicts.csv")
    heading, *rows = table(tmp_path / "verdicts.csv")
    last = dict(zip(heading, rows[-1], strict=True))
    assert (len(rows), last["label"], last["verdict"]) == (25, "", "spam")

    cli("export", "words", tmp_path / "words.csv")
    heading, *rows = table(tmp_path / "words.csv")
    with account.read() as tx:
        assert float(last["score"]) == messages.states(tx, [25])[25].score
        view = f"SELECT {', '.join(heading)} FROM word_counts WHERE account = 'default'"
        assert sorted(rows) == sorted(list(map(str, row)) for row in tx.rows(sa.text(view)))


class TestOnOneDatabase:
    @pytest.fixture
    def url(self, tmp_path):
        return f"sqlite:///{tmp_path}/mail.db"

    def test_another_program_finds_the_same_messages_in_the_mbox(self, store, tmp_path):
        add_mail(store.account(), awkward_mail())
        exports.mbox(store.account(), tmp_path / "out")
        with closing(mailbox.mbox(tmp_path / "out" / "spam.mbox")) as spam:
            assert len(spam) == list(labels(store.account()).values()).count("spam")

    def test_a_label_outweighs_how_the_old_mailbox_had_filed_it(self, store, tmp_path, cli):
        filed = b"X-GM-THRID: 1\nX-Gmail-Labels: Inbox,\n Opened\n", b"X-Mozilla-Status: 0009\n"
        raws = [head + message("spam", number) for number, head in enumerate(filed)]
        add_mail(store.account(), [Mail("filed", raw, "spam") for raw in raws])
        copy = store.add_account("copy")
        cli("export", "mbox", tmp_path / "out")
        cli("--account", "copy", "train", tmp_path / "out")
        assert labels(copy) == labels(store.account())

    @pytest.mark.parametrize("delimiter", [",", ";", "\t"])
    def test_no_cell_is_a_formula_however_it_is_split(self, store, tmp_path, delimiter):
        raws = [f"From: {text}\nSubject: {text}\n\n{text}\n".encode() for text in FORMULAS]
        add_mail(store.account(), [Mail("formula", raw, "spam") for raw in raws])
        for write in (exports.words, exports.verdicts):
            write(store.account(), tmp_path / "out.csv")
            cells = [c for row in table(tmp_path / "out.csv", delimiter=delimiter) for c in row]
            texts = [cell for cell in cells if not re.fullmatch(r"-[\d.e-]+", cell)]
            assert not [text for text in texts if re.match(r"[\s\ufeff]*[-=+@＝]", text)]
        assert "'=1+1" in table(tmp_path / "out.csv")[1]

    def test_no_cell_changes_direction_or_hides_a_formula_so(self, store, tmp_path):
        raw = "From: a\u2067b\nSubject: \u200f=1+1\n\nx\u202ey\n".encode()
        add_mail(store.account(), [Mail("override", raw, "spam")])
        exports.verdicts(store.account(), tmp_path / "out.csv")
        assert table(tmp_path / "out.csv")[1][2:4] == ["ab", "'=1+1"]

    def test_nothing_else_is_replaced(self, account, tmp_path, cli):
        for form, path in [("words", "mail.db"), ("verdicts", "."), ("mbox", "."), ("corpus", ".")]:
            result = cli("export", form, tmp_path / path)
            assert (result.exit_code, "exists" in result.stderr) == (1, True)

    def test_a_failed_export_leaves_nothing(self, account, tmp_path):
        def fill(*_):
            raise OSError(errno.ENOSPC, "No space left on device")

        before = set(tmp_path.iterdir())
        with pytest.raises(SpamFilterError, match="No space left"):
            exports.corpus(account, tmp_path / "out", fill)
        assert set(tmp_path.iterdir()) == before
