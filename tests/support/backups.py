"""Restoring a backup into another store than the test's own."""

import pytest

from spamfilter.app.backup import snapshots


def restore_into(file, url):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPAMFILTER_DATABASE", url)
        return snapshots.restore(file)
