import sqlite3
from contextlib import closing

import numpy as np
import pytest
import sqlalchemy as sa

from spamfilter.app.accounts.accounts import Store
from spamfilter.app.upkeep.refresh import refresh
from spamfilter.store.model import generations, packing
from spamfilter.store.model.generations import BLOCK, Blocks
from tests.support.made_up import labelled_mail
from tests.support.steps import learn, train_on

EDGES = [0, 1, 255, 256, 65_535, 65_536, 2**24 - 1, 2**24, 2**31 - 1]


def test_integers_come_back_as_they_were():
    lists = [EDGES, [], [7], list(range(5000))]
    packed = [packing.pack_integers(np.array(each, np.int64)) for each in lists]
    integers, bounds = packing.unpack_integers(packed)

    assert [each.tolist() for each in np.split(integers, bounds[1:-1])] == lists


@pytest.mark.parametrize("blob", [b"", b"cut", packing.compress(b"12345")])
def test_other_bytes_are_no_integers(blob):
    with pytest.raises(ValueError, match=r"."):
        packing.unpack_integers([blob])


def test_counts_of_every_size_come_back_and_show_in_sql(database_url):
    with Store.open(database_url) as store:
        learn(account := store.account(), b"\nzebra", "ham")
        with account.write() as tx:
            model_id = generations.live(tx).id
            for count in EDGES[1:]:
                counts = np.zeros((2 * BLOCK, 3, 2), np.int32)
                counts[1] = [[count, 3], [1, count - 1], [0, 1]]
                correction = np.random.default_rng(count).normal(size=(2 * BLOCK, 2))
                written = Blocks(np.array([0, 5]), counts, correction)
                generations.write_blocks(tx, model_id, written)

                read = generations.read_blocks(tx, model_id, written.numbers)
                assert all(map(np.array_equal, read, written))
                shown = tx.rows(sa.text("SELECT * FROM word_counts"))
                assert shown == [("default", "zebra", count, 3, 1, count - 1)]


def test_a_retrain_leaves_no_free_pages(home):
    with Store.open() as store:
        train_on(store.account(), labelled_mail(200))
        refresh(store.account(), force_retrain=True)
    with closing(sqlite3.connect(home / "spamfilter.db")) as file:
        assert file.execute("PRAGMA freelist_count").fetchone() == (0,)
