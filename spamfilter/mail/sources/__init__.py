"""Paths and corpora in, raw messages out: mailboxes, folders, archives, accounts and tables."""

from spamfilter.mail.sources.corpus import read_corpus
from spamfilter.mail.sources.entries import Entry, LeftOut, Mail, Skipped, TableOptions
from spamfilter.mail.sources.messages import read_path

__all__ = ["Entry", "LeftOut", "Mail", "Skipped", "TableOptions", "read_corpus", "read_path"]
