import pytest
import sqlalchemy as sa

from spamfilter.app.learning import retrain
from spamfilter.app.learning.labels import label_messages
from spamfilter.app.learning.stats import account_stats
from spamfilter.app.messages.add import add_mail
from spamfilter.app.scoring.explanation import explain
from spamfilter.app.upkeep.refresh import refresh
from spamfilter.errors import StoreError
from spamfilter.importers import Mail
from spamfilter.store import schema
from tests.support.made_up import labelled_mail, message
from tests.support.steps import (
    find_faults,
    id_of,
    learn,
    meanwhile,
    reclassify_account,
    retrain_account,
    scores,
)


def count_rows(account, table):
    with account.read() as tx:
        return tx.execute(sa.select(sa.func.count()).select_from(table)).scalar()


def test_a_label_made_during_a_retrain_is_kept_and_can_be_taken_back(account):
    before, raw = scores(account), message("ham", 500, "rarity")

    retrain_account(account, progress=meanwhile(lambda: learn(account, raw, "spam")))

    assert (account_stats(account).spam, find_faults(account)) == (31, [])
    label_messages(account, [id_of(account, raw)], None)
    assert scores(account) == before


def test_bulk_labels_made_during_a_retrain_call_for_another(account):
    more = labelled_mail(3, start=100)

    retrain_account(account, progress=meanwhile(lambda: add_mail(account, more)))

    assert (account_stats(account).spam, find_faults(account)) == (33, [])
    assert retrain.is_due(account)


def test_stemming_starts_at_the_retrain_and_takes_in_mail_that_came_meanwhile(account):
    def words():
        return {token.token for token in explain(account, b"\nmeetings").tokens}

    def more_mail():
        learn(account, message("ham", 500), "ham")
        add_mail(account, [Mail("m", message("spam", 500))])

    account.change_settings({"stemming": "on"})
    label_messages(account, [id_of(account, message("ham", 3))], None)
    assert "meetings" in words()
    assert find_faults(account) == []

    refresh(account, progress=meanwhile(more_mail))

    assert "meet" in words()
    assert find_faults(account) == []
    assert reclassify_account(account).rescored == count_rows(account, schema.vectors) == 62
    assert count_rows(account, schema.models) == 1


def test_check_finds_wrong_counts_and_a_retrain_mends_them(account):
    before = scores(account)
    with account.write() as tx:
        tx.execute(schema.model_blocks.delete().where(schema.model_blocks.c.block == 1))
    assert "counts of 32 tokens differ" in find_faults(account)[0]

    with account.write() as tx:
        tx.execute(schema.vectors.delete().where(schema.vectors.c.message_id == 1))
    assert "lost their tokens" in find_faults(account)[0]

    retrain_account(account)
    assert (find_faults(account), scores(account)) == ([], before)


@pytest.mark.parametrize("column", [schema.model_blocks.c.counts, schema.vectors.c.ids])
def test_a_value_that_cannot_be_unpacked_names_the_remedy(account, column):
    with account.write() as tx:
        tx.execute(column.table.update().values({column: b"cut"}))

    with pytest.raises(StoreError, match="spamfilter repair"):
        reclassify_account(account)
