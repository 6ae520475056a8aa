"""A preview's replay is kept, but only while it would come out the same."""

from dataclasses import replace

from spamfilter.app.accounts.settings import Settings
from spamfilter.app.evaluation import preview
from spamfilter.app.learning.labels import label_messages
from spamfilter.app.messages.delete import delete_messages
from tests.support.made_up import message
from tests.support.steps import learn


def test_a_kept_replay_gives_what_a_new_one_would(account):
    alternatives = [Settings(), replace(Settings(), spam_cutoff=0.6, ham_cutoff=0.4)]
    before = preview.preview_settings(account, alternatives)
    for change in (
        lambda: learn(account, message("ham", 200), "ham"),
        lambda: label_messages(account, [1, 2], "spam"),
        lambda: delete_messages(account, [3]),
    ):
        change()
        after = preview.preview_settings(account, alternatives)
        preview._replays.clear()
        assert before != after == preview.preview_settings(account, alternatives)
        before = after
