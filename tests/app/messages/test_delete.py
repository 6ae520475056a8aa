import pytest
import sqlalchemy as sa

from spamfilter.app.accounts import Store
from spamfilter.app.messages.add import add_mail, train_on
from spamfilter.app.messages.delete import delete_messages
from spamfilter.app.model.check import account_stats, find_faults
from spamfilter.app.model.retrain import retrain_account
from spamfilter.importers import Mail
from spamfilter.store import schema, search
from spamfilter.store.model import vocabulary
from tests.app.steps import id_of, learn, scores
from tests.made_up import labelled_mail, message

SECRET = b"From: zzsecretsender@example.org\nSubject: zzsecretsubject\n\ncash zzsecretwords\n"


def test_delete_unlearns_and_keeps_the_tokens_that_other_mail_uses(account):
    add_mail(account, [Mail("m", b"\nzzshared")])
    before, raw = scores(account), SECRET + b"zzshared"
    learn(account, raw, "spam")

    assert delete_messages(account, [id_of(account, raw)]) == 1

    assert (scores(account), find_faults(account)) == (before, [])
    with account.read() as tx:
        texts = [text for page in vocabulary.pages(tx) for text, _ in page]
        assert {text.rpartition(":")[2] for text in texts if "zz" in text} == {"zzshared"}
        assert tx.rows(search.matching(tx, ["zzsecret"])) == []
        assert len(tx.rows(search.matching(tx, ["zzsha"]))) == 1
        assert len(tx.rows(sa.select(schema.actions))) == 1
    assert learn(account, raw, "spam").stored == 1


def test_deleting_many_ends_with_a_retrain(account):
    before = scores(account)
    ids = train_on(account, labelled_mail(15, start=100)).ids

    delete_messages(account, ids)

    assert scores(account) == before


@pytest.mark.parametrize("stemming", [False, True])
def test_no_file_holds_a_deleted_word_while_another_process_has_the_store_open(home, stemming):
    def traces():
        return [file.name for file in home.iterdir() if b"zzsecret" in file.read_bytes()]

    with Store.open() as store, Store.open() as bystander:
        account = store.account()
        learn(account, SECRET, "spam")
        crowd = [message("ham", n, f"zzs{n}x zzt{n}y") for n in range(400)]
        train_on(account, [Mail("m", raw, "ham") for raw in crowd])
        account.change_settings({"stemming": stemming})
        retrain_account(account)
        assert account_stats(bystander.account()).messages == 401
        assert traces()

        delete_messages(account, [id_of(account, SECRET)])

        assert traces() == []
