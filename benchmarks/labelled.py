"""The six labelled corpora, tokenised once and held in memory."""

from collections import defaultdict
from itertools import count

from benchmarks.common import MAIL_CORPORA, corpus, data_file
from spamfilter.app.evaluation.examples import Examples, example_of
from spamfilter.app.preparation import summarise
from spamfilter.importers import Mail, read_corpus
from spamfilter.tokens import Tokenizer

CORPORA = (*MAIL_CORPORA, "sms")


def mails(name: str) -> list[Mail]:
    """In the corpus's own order."""
    path = data_file("SMSSpamCollection") if name == "sms" else corpus(name)
    return [mail for mail in read_corpus(str(path)) if isinstance(mail, Mail)]


def examples(
    name: str, ids: defaultdict[str, int] | None = None, stemming: bool = False
) -> tuple[Examples, list[str]]:
    """In the corpus's own order, with the text of each token id. Corpora may share `ids`."""
    ids = defaultdict(count().__next__) if ids is None else ids
    read = []
    for mail in mails(name):
        example = example_of(mail, summarise(mail.raw, Tokenizer(stemming)), ids, stemming)
        read.append(example._replace(in_bulk=False))
    return Examples(read, len(ids)), list(ids)
