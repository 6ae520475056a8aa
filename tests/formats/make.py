"""Keep a store and a backup of the sample mailbox in today's format: python -m tests.formats.make

Run it before releasing a new migration. The files of earlier formats never change.
"""

import json
import lzma
import os
import tempfile
from pathlib import Path

from spamfilter.app.accounts import credentials
from spamfilter.app.accounts.accounts import Store
from spamfilter.app.inbox import lists, sample
from spamfilter.app.learning.labels import label_messages, undo_action
from spamfilter.store.migrate import known_revisions
from tests.support.command_line import run
from tests.support.store_contents import PASSWORD, contents


def make(target, home):
    os.environ["SPAMFILTER_HOME"] = str(home)
    os.environ.pop("SPAMFILTER_DATABASE", None)
    with Store.open() as store:
        account, other = store.account(), store.add_account("other")
        credentials.set_password(other, PASSWORD)
        account.change_settings({"ham_cutoff": 0.1})
        sample.load(account)
        first, second, third = lists.everything_in(account, "unsure")[:3]
        label_messages(account, [first], "spam")
        run("nightly")
        undo_action(account, label_messages(account, [second], "ham").id)
        label_messages(account, [third], "spam")  # its step is still kept apart
        expected = contents(store)
    target.mkdir()
    run("backup", target / "sample.backup")
    (target / "sample.db.xz").write_bytes(lzma.compress((home / "spamfilter.db").read_bytes()))
    (target / "contents.json").write_text(json.dumps(expected) + "\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        make(Path(__file__).with_name(known_revisions()[-1]), Path(folder))
