"""Paths and corpora in, raw messages out: mailboxes, folders, archives, accounts and tables."""

from spamfilter.importers.corpus import read_corpus
from spamfilter.importers.entries import Entry, LeftOut, Mail, Skipped
from spamfilter.importers.messages import read_path
from spamfilter.tables.formats import TableOptions

__all__ = ["Entry", "LeftOut", "Mail", "Skipped", "TableOptions", "read_corpus", "read_path"]
