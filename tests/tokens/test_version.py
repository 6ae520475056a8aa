import hashlib
import json
from importlib.resources import as_file, files

import pytest

from spamfilter.importers import read_path
from spamfilter.mail import parse
from spamfilter.tokens import Tokenizer

# By the tokeniser's fingerprint. A released version's digests change only with the mailbox.
DIGESTS = {
    "2": "5173db87b83a7af6ac7c414183feec85819a249d9b9c3b0f5d79b6d7ad07cf3f",
    "2+stem": "764316ac769f8a26891c0c22f7c911c76dc92ec98bb81b9fce581f8704c9ee0c",
    "3": "5173db87b83a7af6ac7c414183feec85819a249d9b9c3b0f5d79b6d7ad07cf3f",
    "3+stem": "764316ac769f8a26891c0c22f7c911c76dc92ec98bb81b9fce581f8704c9ee0c",
}


@pytest.mark.parametrize("stemming", [False, True])
def test_the_sample_mailbox_has_the_tokens_of_this_version(stemming):
    tokenizer = Tokenizer(stemming)
    with as_file(files("spamfilter.corpora") / "sample.mbox") as path:
        counts = [tokenizer.tokenize(parse(mail.raw)).counts for mail in read_path(path)]
    digest = hashlib.sha256(json.dumps(counts, sort_keys=True).encode()).hexdigest()

    assert digest == DIGESTS.get(tokenizer.fingerprint), (
        f"These are not the tokens of version {tokenizer.fingerprint}. If a rule changed, raise "
        "_VERSION in spamfilter/tokens/tokenizer.py, so that stores retrain, and add the new "
        f"version to DIGESTS with {digest}. If only sample.mbox changed, replace the digest."
    )
